//! Rain, wind and thunder.

use crate::dice::{Dice, amplitude};
use crate::filter::{Filter, Pass};
use crate::track::Track;

pub fn rain(like: &Track, dice: &mut Dice) -> Track {
    let mut drops = like.blank();
    let (gap, pitch, mut time) = (dice.ratio(0.003..0.1), dice.ratio(800.0..4_000.0), 0.0);
    while time < like.seconds() {
        let (size, decay) = (dice.gain(7.0), dice.ratio(0.000_3..0.003));
        drops.burst(dice, time, decay / 2.0, size);
        drops.ring(time, pitch * dice.ratio(0.4..2.5), 2.0 * decay, size * dice.gain(6.0));
        time += dice.wait(gap);
    }
    let hiss = like.noise(dice).filter(Pass::Band, dice.ratio(500.0..7_000.0), dice.ratio(0.15..0.8));
    let mut track = like.blank();
    track.mix(&hiss, 0.0);
    track.mix(&drops, dice.uniform(-12.0..8.0));
    track.swell(dice, 1.5, 2.0)
}

pub fn wind(like: &Track, dice: &mut Dice) -> Track {
    let pace = dice.ratio(0.5..3.0);
    let speed = like.wander(dice, pace);
    // Eddies are shed at a frequency that is proportional to the wind's speed.
    let layer = |dice: &mut Dice, pass, hz: f64, q| {
        let mut filter = Filter::new(pass, hz, q, like.rate);
        like.noise(dice).map(|time, sample| {
            filter.tune(hz * amplitude(1.5 * speed.at(time)));
            filter.next(sample)
        })
    };
    let mut track = like.blank();
    for (pass, hz, q, level_db) in [
        (Pass::Low, 40.0..500.0, 0.4..0.8, -1.0..0.0),
        (Pass::Band, 300.0..1_200.0, 1.5..20.0, -25.0..3.0),
        (Pass::Band, 1_500.0..6_000.0, 0.3..1.0, -35.0..-3.0),
    ] {
        let (hz, q) = (dice.ratio(hz), dice.ratio(q));
        track.mix(&layer(dice, pass, hz, q), dice.uniform(level_db));
    }
    track.map(|time, sample| sample * amplitude(4.5 * speed.at(time))).swell(dice, 1.5, 0.1)
}

pub fn thunder(like: &Track, dice: &mut Dice) -> Track {
    let mut claps = like.blank();
    let mut time = dice.uniform(-1.0..1.0);
    while time < like.seconds() {
        let (decay, size) = (dice.ratio(0.3..2.5), dice.gain(5.0));
        claps.burst(dice, time, decay, size);
        time += 0.3 + dice.wait(4.0);
    }
    let mut track = like.blank();
    track.mix(&claps.filter(Pass::Low, dice.ratio(70.0..900.0), 0.5).swell(dice, 4.0, 0.08), 0.0);
    track.mix(&rain(like, dice), dice.uniform(-25.0..-3.0));
    track
}
