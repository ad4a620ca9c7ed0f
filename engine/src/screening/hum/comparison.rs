//! One window's lines against one healthy state's.

use std::f32::consts::LN_10;

use crate::format::Line;
use crate::screening::finding::Symptom;

/// Nepers in a decibel.
const NEPERS: f32 = LN_10 / 20.0;
/// The voltage and the air move every line together by up to this many decibels, and nothing is wrong.
const COMMON_GAIN_DB: f32 = 0.7;
/// A symptom is measured on this many of its lines, those that moved most. All of them would add up their noise.
const STRONGEST: usize = 5;
/// Only the part of the noise that is in phase with a tone moves its level: 3 dB less, but it is measured roughly.
const IN_PHASE_DB: f32 = -1.0;
/// The lowest healthy level of a line that was never heard, and so cannot fall.
pub const UNHEARD_DB: f32 = -1_000.0;

/// A line's level, and that of the noise beside it, in decibels.
pub type Reading = [f32; 2];

impl Line {
    /// What it means when this line moves.
    pub fn symptom(&self) -> Symptom {
        match self.envelope_of {
            Some(_) => Symptom::Discharge,
            None if self.harmonic.is_multiple_of(2) => Symptom::EvenHarmonics,
            None => Symptom::OddHarmonics,
        }
    }

    /// The decibels that it rises for each one of the sound. An envelope is a power already, so its line rises by two.
    pub fn slope(&self) -> f32 {
        if self.envelope_of.is_some() { 2.0 } else { 1.0 }
    }

    /// How many deviations a change from the level `healthy_db` is, in noise of the level `noise_db`.
    ///
    /// In quiet this is the change over the spread. In loud noise it is the change in amplitude over that of the noise.
    pub(super) fn deviation(&self, healthy_db: f32, change_db: f32, noise_db: f32) -> f32 {
        let change_db = change_db.clamp(-300.0, 300.0);
        if change_db.abs() < 1e-3 {
            return 0.0;
        }
        let noise_in_db = change_db / (NEPERS * change_db).exp_m1() / self.clarity(healthy_db, noise_db);
        change_db / (self.spread_db * self.spread_db + noise_in_db * noise_in_db).sqrt()
    }

    /// The amplitude of a level, in deviations of the noise.
    pub(super) fn clarity(&self, level_db: f32, noise_db: f32) -> f32 {
        (NEPERS * (level_db - (noise_db + IN_PHASE_DB).max(self.floor_db)).clamp(-300.0, 300.0)).exp()
    }
}

/// How far the even harmonics among `readings` stand above the noise, in deviations.
pub fn clarity(lines: &[Line], readings: impl IntoIterator<Item = Reading>) -> f32 {
    let even = lines.iter().zip(readings).filter(|(line, _)| line.symptom() == Symptom::EvenHarmonics);
    length(even.map(|(line, [level, noise])| line.clarity(level, noise)))
}

/// The Euclidean length of the [`STRONGEST`] of `deviations`.
pub(super) fn length(deviations: impl Iterator<Item = f32>) -> f32 {
    let mut squares = [0.0_f32; STRONGEST];
    for deviation in deviations {
        let mut square = deviation * deviation;
        for kept in &mut squares {
            (*kept, square) = (kept.max(square), kept.min(square));
        }
    }
    squares.iter().sum::<f32>().sqrt().min(f32::MAX)
}

/// A window's readings beside a state's lowest and highest levels.
#[derive(Clone, Copy, Debug)]
pub struct Comparison<'a> {
    lines: &'a [Line],
    readings: &'a [Reading],
    state: &'a [[f32; 2]],
    common_gain_db: f32,
}

/// One line of a [`Comparison`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Move<'a> {
    pub line: &'a Line,
    pub level_db: f32,
    /// From the state's nearest healthy level, in decibels of the sound.
    pub change_db: f32,
    /// The same, less the common gain, in deviations.
    pub deviation: f32,
}

impl<'a> Comparison<'a> {
    /// The symptoms that a single line can have.
    pub const SYMPTOMS: [Symptom; 3] = [Symptom::EvenHarmonics, Symptom::OddHarmonics, Symptom::Discharge];

    /// Finds the gain that the lines share.
    pub fn new(lines: &'a [Line], readings: &'a [Reading], state: &'a [[f32; 2]]) -> Self {
        let (mut sum, mut weights) = (0.0, f32::MIN_POSITIVE);
        for ((line, &[level, noise]), &[low, high]) in lines.iter().zip(readings).zip(state) {
            if low > UNHEARD_DB {
                let weight = (line.spread_db.powi(2) + (NEPERS * line.clarity(high, noise)).powi(-2)).recip();
                // The few lines that a fault moves far must not drag the gain with them.
                sum += weight * (level - high).clamp(-2.0 * COMMON_GAIN_DB, 2.0 * COMMON_GAIN_DB);
                weights += weight;
            }
        }
        Self { lines, readings, state, common_gain_db: (sum / weights).clamp(-COMMON_GAIN_DB, COMMON_GAIN_DB) }
    }

    /// The length of the longest symptom, in deviations.
    pub fn distance(&self) -> f32 {
        self.lengths().into_iter().fold(0.0, f32::max)
    }

    pub(super) fn lengths(&self) -> [f32; 3] {
        Self::SYMPTOMS.map(|symptom| self.length(symptom))
    }

    pub(super) fn length(&self, symptom: Symptom) -> f32 {
        length(self.moves(symptom).map(|moved| moved.deviation))
    }

    pub(super) fn moves(self, symptom: Symptom) -> impl Iterator<Item = Move<'a>> + Clone {
        let all = self.lines.iter().zip(self.readings).zip(self.state);
        all.filter(move |((line, _), _)| line.symptom() == symptom).map(
            move |((line, &[level, noise]), &[low, high])| {
                let gain = self.common_gain_db * line.slope();
                let healthy = level.max(low + gain).min(high + gain);
                let change_db = (level - level.max(low).min(high)) / line.slope();
                Move { line, level_db: level, change_db, deviation: line.deviation(healthy, level - healthy, noise) }
            },
        )
    }

    /// How clearly the state's own hum is heard. A louder tone that passes over a line adds nothing.
    pub(super) fn clarity(&self) -> f32 {
        let within = |(&[level, noise], &[_, high]): (&Reading, &[f32; 2])| [level.min(high), noise];
        clarity(self.lines, self.readings.iter().zip(self.state).map(within))
    }

    /// The change in the power of the even harmonics together, in decibels.
    pub(super) fn total_change_db(&self) -> f32 {
        let total = |levels: &mut dyn Iterator<Item = f32>| {
            let even = self.lines.iter().zip(levels).filter(|(line, _)| line.symptom() == Symptom::EvenHarmonics);
            10.0 * even.map(|(_, level)| 10_f64.powf(f64::from(level) / 10.0)).sum::<f64>().log10() as f32
        };
        total(&mut self.readings.iter().map(|[level, _]| *level)) - total(&mut self.state.iter().map(|[_, high]| *high))
    }

    /// Each line with its highest healthy level, and its reading.
    pub(super) fn readings(self) -> impl Iterator<Item = (&'a Line, f32, Reading)> {
        self.lines.iter().zip(self.state).zip(self.readings).map(|((line, [_, high]), reading)| (line, *high, *reading))
    }
}
