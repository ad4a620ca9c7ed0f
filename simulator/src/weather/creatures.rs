//! Birds, insects and people.

use std::f64::consts::{PI, TAU};

use crate::dice::Dice;
use crate::filter::{Filter, Pass};
use crate::track::{Phasor, Track, overtones};

pub fn birds(like: &Track, dice: &mut Dice) -> Track {
    let mut track = like.blank();
    for _ in 0..dice.count(1..6) {
        // Most birds whistle. Crows and gulls call lower, with many overtones.
        let (pitch, slope) = if dice.chance(0.85) { (1_800.0..7_000.0, 4.0) } else { (400.0..1_400.0, 0.7) };
        let (pitch, size, timbre) = (dice.ratio(pitch), dice.gain(5.0), overtones(dice, 6, slope, 4.0));
        let mut time = dice.uniform(-0.5..1.0);
        while time < like.seconds() {
            let (length, glide) = (dice.ratio(0.03..0.35), dice.uniform(-0.5..0.5));
            let (trill_hz, trill) = (dice.ratio(10.0..120.0), dice.ratio(0.003..0.12));
            for _ in 0..dice.count(1..9) {
                let (start, hz) = (time, pitch * dice.ratio(0.85..1.18));
                track.tone(start..start + length, &timbre, |time| {
                    let part = (time - start) / length;
                    let bend = glide * (part - 0.5) + trill * (TAU * trill_hz * time).sin();
                    (hz * bend.exp(), size * (PI * part).sin())
                });
                time += length * dice.uniform(1.1..2.0);
            }
            time += dice.wait(1.0);
        }
    }
    let strength = dice.uniform(0.0..0.5);
    track.echo(dice, strength)
}

pub fn insects(like: &Track, dice: &mut Dice) -> Track {
    let mut track = like.blank();
    for _ in 0..dice.count(1..5) {
        // A cricket's wing rings almost purely, and a bush cricket's rasps.
        let hz = dice.ratio(2_000.0..7_500.0);
        let wing = like.noise(dice).filter(Pass::Band, hz, dice.ratio(4.0..150.0)).filter(Pass::Band, hz, 4.0);
        let (stroke_hz, chirp_hz, duty) = (dice.ratio(12.0..80.0), dice.ratio(0.5..5.0), dice.uniform(0.25..1.3));
        let (tempo, offset) = (like.wander(dice, 0.7), dice.uniform(1.0..2.0));
        let song = wing.map(|time, sample| {
            let time = time + offset + 0.02 * tempo.at(time);
            if (chirp_hz * time).fract() < duty { sample * (PI * stroke_hz * time).sin().powi(2) } else { 0.0 }
        });
        track.mix(&song, dice.uniform(-12.0..0.0));
    }
    let strength = dice.uniform(0.0..0.5);
    track.echo(dice, strength)
}

pub fn voices(like: &Track, dice: &mut Dice) -> Track {
    let mut track = like.blank();
    for _ in 0..dice.count(1..6) {
        track.mix(&speaker(like, dice), dice.uniform(-8.0..0.0));
    }
    let strength = dice.uniform(0.0..0.6);
    track.echo(dice, strength)
}

/// The vocal folds' buzz through three moving formants, cut into syllables.
fn speaker(like: &Track, dice: &mut Dice) -> Track {
    let (pitch, intonation) = (dice.ratio(90.0..280.0), like.wander(dice, 0.2));
    let folds: Vec<_> = (1..=36).map(|order| Phasor::new(1.0 / f64::from(order), 0.25)).collect();
    let (mut buzz, mut consonants, mut time) = (like.blank(), like.blank(), dice.uniform(-0.2..0.3));
    while time < like.seconds() {
        let (start, length, size) = (time, dice.ratio(0.1..0.35), dice.gain(4.0));
        buzz.tone(start..start + length, &folds, |time| {
            (pitch * (0.13 * intonation.at(time)).exp(), size * (PI * (time - start) / length).sin().abs().sqrt())
        });
        if dice.chance(0.4) {
            consonants.burst(dice, start + length, 0.04, size);
        }
        time += length + if dice.chance(0.15) { dice.wait(0.6) } else { dice.uniform(0.01..0.08) };
    }
    let mut track = like.blank();
    for (hz, reach, level_db) in [(500.0, 0.3, 0.0), (1_500.0, 0.25, -8.0), (2_700.0, 0.1, -15.0)] {
        let (mouth, mut formant) = (like.wander(dice, 0.15), Filter::new(Pass::Band, hz, 6.0, like.rate));
        let vowels = buzz.clone().map(|time, sample| {
            formant.tune(hz * (reach * mouth.at(time)).exp());
            formant.next(sample)
        });
        track.mix(&vowels, level_db);
    }
    track.mix(&consonants.filter(Pass::High, 3_500.0, 0.7), dice.uniform(-25.0..-10.0));
    track
}
