//! Judging the sound that is locked to the mains.
//!
//! Every line is weighed against the noise beside it. Weather therefore makes a window less certain, and never more
//! abnormal.

mod comparison;

use std::f64::consts::SQRT_2;

pub use comparison::{Comparison, Reading, UNHEARD_DB, clarity};

use self::comparison::{Move, length};
use super::baseline::Level;
use super::finding::{EARLY_WARNING, Finding, Symptom};
use crate::error::Error;
use crate::format::{Constants, Hum, Line};
use crate::limits::Limit;

/// Lines in a [`Hum`].
pub const LINE_COUNT: Limit = Limit::new("the number of lines of a hum", 128);
/// States in a [`Hum`].
pub const STATES: Limit = Limit::new("the number of healthy states of a hum", 256);
const TONES: [Symptom; 2] = [Symptom::EvenHarmonics, Symptom::OddHarmonics];
/// A line is named once it has moved by this share of the edge, or is its symptom's strongest.
const NAMED: f32 = 0.4;
/// A hum that has fallen this far has gone, even if traces of it are heard.
const GONE_DB: f32 = -20.0;
/// An envelope's short frames take in tones this far outside its band.
const LEAK_HZ: f32 = 500.0;
/// Noise hides a finding once it leaves less than this share of its usual deviation.
const HIDDEN: f32 = 0.7;

/// A verified [`Hum`].
#[derive(Debug)]
pub struct HumGauge {
    hum: Hum,
    states: Vec<[f32; 2]>,
}

/// What a [`HumGauge`] made of one window.
#[derive(Clone, Copy, Debug)]
pub(super) struct HumVerdict<'a> {
    hum: &'a Hum,
    /// With the nearest state.
    comparison: Comparison<'a>,
    pub score: f32,
}

impl HumGauge {
    /// Checks `hum`.
    pub fn new(hum: &Hum, constants: &Constants) -> Result<Self, Error> {
        let (width, len) = (2 * hum.lines.len(), hum.states.len);
        LINE_COUNT.check(hum.lines.len())?;
        Error::require(len > 0 && len.is_multiple_of(width), "the states of the hum do not fit its lines")?;
        STATES.check(len / width)?;
        let states = constants.floats(hum.states)?.as_chunks().0.to_vec();

        let is_positive = |value: &f32| (1e-3..1e9).contains(value);
        let is_level = |value: &f32| value.abs() <= -UNHEARD_DB;
        let is_sound = |line: &Line| {
            line.envelope_of.is_none_or(|[low, high]| (0.0..high).contains(&low) && is_positive(&high))
                && is_positive(&line.spread_db)
                && [line.floor_db, line.usual_noise_db].iter().all(is_level)
        };
        let sound = [hum.mains_hz, hum.edge, hum.least_clarity].iter().all(is_positive)
            && hum.lines.iter().all(is_sound)
            && hum.lines.iter().any(|line| line.symptom() == Symptom::EvenHarmonics)
            && states.iter().all(|range| range[0] <= range[1] && range.iter().all(is_level));
        Error::require(sound, "a level, a spread or a frequency of the hum is out of range")?;
        Ok(Self { hum: hum.clone(), states })
    }

    /// Each state's lowest and highest level for each line.
    pub fn states(&self) -> impl ExactSizeIterator<Item = &[[f32; 2]]> {
        self.states.chunks(self.hum.lines.len())
    }

    /// The index of the state that best explains one reading for each line, and the score.
    pub fn nearest(&self, readings: &[Reading]) -> (usize, f32) {
        let (mut nearest, mut likeliest) = ((0, f32::INFINITY), (0, f32::INFINITY));
        for (index, state) in self.states().enumerate() {
            let lengths = Comparison::new(&self.hum.lines, readings, state).lengths();
            for (best, distance) in
                [(&mut nearest, lengths.into_iter().fold(0.0, f32::max)), (&mut likeliest, lengths.iter().sum())]
            {
                if distance < best.1 {
                    *best = (index, distance);
                }
            }
        }
        let score = (nearest.1 / self.hum.edge).min(f32::MAX);
        // A fault is far from every state. Its other symptoms tell which load it is at, and so what has really moved.
        (if score > 1.0 { likeliest.0 } else { nearest.0 }, score)
    }

    pub(super) fn verdict<'a>(&'a self, readings: &'a [Reading], (state, score): (usize, f32)) -> HumVerdict<'a> {
        let lines = &self.hum.lines;
        let comparison = Comparison::new(lines, readings, &self.states[state * lines.len()..][..lines.len()]);
        HumVerdict { hum: &self.hum, comparison, score }
    }
}

impl<'a> HumVerdict<'a> {
    /// Whether noise leaves too little of the hum to call it normal. A fault that stands out in spite of it counts.
    pub(super) fn is_masked(&self) -> bool {
        self.score <= 1.0 && self.comparison.clarity() < self.hum.least_clarity
    }

    pub(super) fn shows(&self, symptom: Symptom) -> bool {
        if self.is_gone() { symptom == Symptom::HumGone } else { self.score_of(symptom) > 1.0 }
    }

    pub(super) fn findings(self) -> impl Iterator<Item = Finding> {
        let gone = self.is_gone().then(|| {
            let tones = self.hum.lines.iter().filter(|line| line.envelope_of.is_none());
            let high_hz = tones.map(|line| self.hertz(line)[1]).fold(0.0, f32::max);
            let (low_hz, change_db) = (self.hum.mains_hz / 2.0, self.comparison.total_change_db());
            Finding { symptom: Symptom::HumGone, harmonic: 0, low_hz, high_hz, change_db, channel: None }
        });
        let symptoms = Comparison::SYMPTOMS
            .into_iter()
            .filter(move |&symptom| gone.is_none() && self.score_of(symptom) > EARLY_WARNING);
        gone.into_iter().chain(symptoms.flat_map(move |symptom| self.findings_of(symptom)))
    }

    pub(super) fn could_show(&self, finding: &Finding) -> bool {
        let is_its_line = |line: &Line| {
            line.symptom() == finding.symptom
                && line.harmonic == finding.harmonic
                && self.hertz(line)[0] == finding.low_hz
        };
        let mut own = self.comparison.readings().filter(|(line, ..)| is_its_line(line));
        own.all(|(line, healthy_db, [_, noise_db])| {
            let [now, usually] = [noise_db, line.usual_noise_db]
                .map(|noise_db| line.deviation(healthy_db, finding.change_db * line.slope(), noise_db).abs());
            now >= (HIDDEN * usually).min(self.hum.edge / HIDDEN)
        })
    }

    pub(super) fn levels(self) -> impl Iterator<Item = Level> {
        let tones = self.comparison.readings().filter(|(line, ..)| line.envelope_of.is_none());
        tones.map(move |(line, healthy_db, [level_db, noise_db])| Level {
            hz: line.harmonic as f32 * self.hum.mains_hz,
            level_db,
            healthy_db,
            noise_db: Some(noise_db),
        })
    }

    fn score_of(&self, symptom: Symptom) -> f32 {
        length(self.moves(symptom).map(|moved| moved.deviation)) / self.hum.edge
    }

    /// Tones that have risen beat with each other, and pulses that this explains are no discharge.
    fn moves(self, symptom: Symptom) -> impl Iterator<Item = Move<'a>> + Clone {
        let tones_moved = symptom == Symptom::Discharge
            && TONES.into_iter().any(|symptom| self.comparison.length(symptom) / self.hum.edge > 1.0);
        self.comparison
            .moves(symptom)
            .filter(move |moved| !tones_moved || moved.level_db > self.loudest_beat_db(moved.line))
    }

    /// Tones of a total power P make no line in their envelope with an RMS above √2·P.
    fn loudest_beat_db(&self, pulses: &Line) -> f32 {
        let [low_hz, high_hz] = self.hertz(pulses);
        let is_near = |tone: &Move<'_>| {
            (low_hz - LEAK_HZ..high_hz + LEAK_HZ).contains(&(tone.line.harmonic as f32 * self.hum.mains_hz))
        };
        let tones = TONES.into_iter().flat_map(|symptom| self.comparison.moves(symptom)).filter(is_near);
        20.0 * (SQRT_2 * tones.map(|tone| 10_f64.powf(f64::from(tone.level_db) / 10.0)).sum::<f64>()).log10() as f32
    }

    fn is_gone(&self) -> bool {
        let is_faint = || self.comparison.clarity() < self.hum.least_clarity / 2.0;
        self.comparison.length(Symptom::EvenHarmonics) > self.hum.edge && {
            let change_db = self.comparison.total_change_db();
            change_db < GONE_DB || change_db < 0.0 && is_faint()
        }
    }

    fn findings_of(self, symptom: Symptom) -> impl Iterator<Item = Finding> {
        let moves = self.moves(symptom);
        let strongest =
            |moves: &mut dyn Iterator<Item = Move<'a>>| moves.map(|moved| moved.deviation.abs()).fold(0.0, f32::max);
        let least = strongest(&mut moves.clone()).min(NAMED * self.hum.edge);
        // Pulses make lines at several rates, and the strongest speaks for its band.
        let speaks_for_band = move |moved: &Move<'a>| {
            let mut same_band = self.moves(symptom).filter(|other| other.line.envelope_of == moved.line.envelope_of);
            symptom != Symptom::Discharge || moved.deviation.abs() >= strongest(&mut same_band)
        };
        moves.filter(move |moved| moved.deviation.abs() >= least && speaks_for_band(moved)).map(move |moved| {
            let [low_hz, high_hz] = self.hertz(moved.line);
            Finding {
                symptom,
                harmonic: moved.line.harmonic,
                low_hz,
                high_hz,
                change_db: moved.change_db,
                channel: None,
            }
        })
    }

    fn hertz(&self, line: &Line) -> [f32; 2] {
        line.envelope_of.unwrap_or([-0.5, 0.5].map(|side| (line.harmonic as f32 + side) * self.hum.mains_hz))
    }
}
