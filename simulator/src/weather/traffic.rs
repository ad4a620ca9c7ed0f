//! Roads and railways.

use crate::dice::Dice;
use crate::filter::Pass;
use crate::track::{Track, overtones};

pub fn traffic(like: &Track, dice: &mut Dice) -> Track {
    let pace = dice.ratio(1.0..4.0);
    let nearness = like.wander(dice, pace);
    let mut track = like.blank();
    track.mix(&like.noise(dice).filter(Pass::Band, dice.ratio(400.0..1_400.0), dice.ratio(0.5..1.5)), 0.0);
    track.mix(&like.noise(dice).filter(Pass::Low, dice.ratio(60.0..300.0), 0.7), dice.uniform(-10.0..10.0));
    track.mix(&engine(like, dice), dice.uniform(-15.0..5.0));
    if dice.chance(0.4) {
        track.mix(&wheels(like, dice), dice.uniform(-8.0..8.0));
    }
    if dice.chance(0.3) {
        track.mix(&horn(like, dice), dice.uniform(-10.0..5.0));
    }
    let air = dice.ratio(1_500.0..8_000.0);
    track.filter(Pass::Low, air, 0.6).map(|time, sample| sample * (0.45 * nearness.at(time)).exp())
}

/// The firing of cylinders, whose pitch moves with the throttle and the Doppler shift.
fn engine(like: &Track, dice: &mut Dice) -> Track {
    let (mut track, hz, speed) = (like.blank(), dice.ratio(25.0..130.0), like.wander(dice, 1.5));
    track.tone(0.0..like.seconds(), &overtones(dice, 16, 1.0, 5.0), |time| (hz * (0.12 * speed.at(time)).exp(), 1.0));
    track
}

/// Pairs of axles crossing a joint in the rail.
fn wheels(like: &Track, dice: &mut Dice) -> Track {
    let (mut track, gap, mut time) = (like.blank(), dice.ratio(0.3..1.5), dice.uniform(0.0..0.3));
    while time < like.seconds() {
        for axle in [0.0, 0.15 * gap] {
            let size = dice.gain(3.0);
            track.burst(dice, time + axle, 0.03, size);
        }
        time += gap * dice.uniform(0.95..1.05);
    }
    track.filter(Pass::Band, dice.ratio(150.0..2_000.0), 0.8)
}

fn horn(like: &Track, dice: &mut Dice) -> Track {
    let (mut track, mut time) = (like.blank(), dice.uniform(0.0..3.0));
    while time < like.seconds() {
        let (hz, length) = (dice.ratio(250.0..900.0), dice.ratio(0.2..1.5));
        track.tone(time..time + length, &overtones(dice, 8, 1.0, 5.0), |_| (hz, 1.0));
        time += length + dice.wait(6.0);
    }
    track
}
