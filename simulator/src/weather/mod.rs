//! Outdoor sound. None of it is locked to the mains.

mod creatures;
mod elements;
mod traffic;

use crate::dice::Dice;
use crate::filter::Pass;
use crate::track::Track;

/// A kind of outdoor sound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weather {
    /// A hiss of distant drops, and near ones that tick and ring.
    Rain,
    /// Gusts of rumble, with rustling leaves and a whistling wire.
    Wind,
    /// Claps that roll away, over rain.
    Thunder,
    /// Phrases of gliding whistles.
    Birds,
    /// Trains of high chirps.
    Insects,
    /// Vowels and hissed consonants from a few speakers.
    Voices,
    /// Tyres and engines that pass, some with clattering wheels or a horn.
    Traffic,
}

impl Weather {
    /// Every kind.
    pub const ALL: [Self; 7] =
        [Self::Rain, Self::Wind, Self::Thunder, Self::Birds, Self::Insects, Self::Voices, Self::Traffic];

    /// `length` samples at `rate`, with an RMS of 1. Each seed is another shower, bird or road.
    pub fn samples(self, rate: u32, length: usize, seed: u64) -> Vec<f32> {
        let mut track = Track::new(rate, length);
        track.mix(&self.track(&track, &mut Dice::new(seed)), 0.0);
        track.scaled(1.0)
    }

    /// A track as long as `like`, at no particular level.
    pub(crate) fn track(self, like: &Track, dice: &mut Dice) -> Track {
        let source = match self {
            Self::Rain => elements::rain,
            Self::Wind => elements::wind,
            Self::Thunder => elements::thunder,
            Self::Birds => creatures::birds,
            Self::Insects => creatures::insects,
            Self::Voices => creatures::voices,
            Self::Traffic => traffic::traffic,
        };
        let mut track = like.blank();
        track.mix(&source(like, dice), 0.0);
        // Outdoors is never silent between events.
        let distance = like.noise(dice).filter(Pass::Low, dice.ratio(100.0..2_000.0), 0.3);
        track.mix(&distance, dice.uniform(-35.0..-10.0));
        track
    }
}
