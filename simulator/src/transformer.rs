//! One imaginary transformer: the forces inside it, and the tank that they shake.
//!
//! Levels are those of the tank wall's acceleration, where 0 dB is about the healthy hum.

use std::f64::consts::TAU;
use std::ops::Range;

use crate::dice::{Dice, Wander};
use crate::filter::{Filter, Pass};
use crate::track::{Track, overtones};

/// The frequency and the weight of each of the tank's modes.
const MODES: [(f64, f64); 8] = [
    (112.0, 1.0),
    (187.0, -0.9),
    (318.0, 1.0),
    (436.0, 0.5),
    (575.0, -0.7),
    (790.0, 0.4),
    (1_130.0, -0.3),
    (1_660.0, 0.2),
];
const MODE_Q: f64 = 4.0;
/// Brings the healthy hum to about 0 dB.
const HUM_GAIN: f64 = 5.0;
/// The resonances of a loose packet of laminations.
const RATTLE_HZ: [f64; 3] = [930.0, 1_370.0, 1_850.0];

/// The state of the transformer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Condition {
    /// Hum at even multiples of the mains frequency.
    #[default]
    Normal,
    /// A louder hum, and laminations that slap together at each peak of the flux.
    LooseCore,
    /// Direct current in a winding, which makes the two half-cycles unequal and so adds the odd multiples.
    DcBias,
    /// Partial discharges, which crackle while the voltage rises to each of its peaks.
    Discharge,
}

impl Condition {
    /// Every condition.
    pub const ALL: [Self; 4] = [Self::Normal, Self::LooseCore, Self::DcBias, Self::Discharge];

    /// The label of its recordings.
    pub fn label(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::LooseCore => "loose-core",
            Self::DcBias => "dc-bias",
            Self::Discharge => "discharge",
        }
    }
}

/// The supply's phase, which strays as a grid's does.
pub struct Grid {
    hz: f64,
    start: f64,
    stray: Wander,
}

impl Grid {
    pub fn new(nominal_hz: f64, like: &Track, dice: &mut Dice) -> Self {
        let hz = nominal_hz + dice.uniform(-0.04..0.04);
        Self { hz, start: dice.uniform(0.0..1.0), stray: like.wander(dice, 30.0) }
    }

    /// Cycles of the flux so far. The voltage is a quarter of a cycle ahead.
    fn cycles(&self, time: f64) -> f64 {
        self.start + self.hz * time + 0.3 * self.stray.at(time)
    }

    /// The times within `span` at which the flux is `phase` of a cycle past a zero crossing.
    fn half_cycles(&self, span: &Range<f64>, phase: f64) -> impl Iterator<Item = f64> {
        let [first, last] = [span.start, span.end].map(|time| (2.0 * (self.cycles(time) - phase)).ceil() as i64);
        (first..last).map(move |half| {
            let cycles = half as f64 / 2.0 + phase;
            (0..3).fold(0.0, |time, _| time + (cycles - self.cycles(time)) / self.hz)
        })
    }
}

/// The transformer at one operating point.
pub struct Transformer {
    pub grid: Grid,
    /// The current, as a share of the rated one.
    pub load: f64,
    pub condition: Condition,
    /// How far the condition has gone, from 0 (plain to hear) to 1 (severe).
    pub severity: f64,
    /// When it is in that condition. It is normal before and after.
    pub during: Range<f64>,
}

impl Transformer {
    /// The acceleration of the tank's wall.
    pub fn vibration(&self, like: &Track, dice: &mut Dice) -> Track {
        let mut wall = through_tank(self.hum(like, dice), dice);
        let mut fault = like.blank();
        let level_db = match self.condition {
            Condition::Normal | Condition::DcBias => return wall,
            Condition::LooseCore => self.rattle(&mut fault, dice),
            Condition::Discharge => self.discharges(&mut fault, dice),
        };
        let share_of_time = (self.during.end - self.during.start) / like.seconds();
        wall.mix(&fault, level_db + 10.0 * share_of_time.log10());
        wall
    }

    /// The acceleration of the core and the windings.
    fn hum(&self, like: &Track, dice: &mut Dice) -> Track {
        let (voltage, lag) = (dice.uniform(0.975..1.025), dice.uniform(0.03..0.08));
        let (tap, demand) = (like.wander(dice, 20.0), like.wander(dice, 10.0));
        let (bias, slack) = match self.condition {
            Condition::DcBias => (0.12 + 0.18 * self.severity, 0.0),
            Condition::LooseCore => (0.0, 0.3 + 0.5 * self.severity),
            Condition::Normal | Condition::Discharge => (0.0, 0.0),
        };
        let displacement = |time: f64| {
            // A fault comes and goes within a tenth of a second, without a click.
            let present = (1.0 + 10.0 * (time - self.during.start).min(self.during.end - time)).clamp(0.0, 1.0);
            let cycles = self.grid.cycles(time);
            let flux = voltage * (1.0 + 0.004 * tap.at(time)) * (TAU * cycles).sin() + present * bias;
            let current = self.load * (1.0 + 0.04 * demand.at(time)) * (TAU * (cycles + 0.25 - lag)).sin();
            // The force between turns goes with the square of the current.
            (1.0 + present * slack) * magnetostriction(flux) - 0.9 * current * current
        };
        let step = 1.0 / like.rate;
        let (mut before, mut now) = (displacement(-step), displacement(0.0));
        let scale = HUM_GAIN * (like.rate / (2.0 * TAU * self.grid.hz)).powi(2);
        like.blank().map(|time, _| {
            let next = displacement(time + step);
            let acceleration = scale * (next - 2.0 * now + before);
            (before, now) = (now, next);
            acceleration
        })
    }

    /// Writes the slaps into `track`, and returns the level that they should have.
    fn rattle(&self, track: &mut Track, dice: &mut Dice) -> f64 {
        let modes = RATTLE_HZ.map(|hz| (hz * dice.uniform(0.95..1.05), dice.gain(2.0)));
        for peak in self.grid.half_cycles(&self.during, 0.25) {
            let (time, force) = (peak + 0.000_1 * dice.normal(), dice.gain(2.5));
            modes.iter().for_each(|&(hz, size)| track.ring(time, hz, 0.002, force * size));
        }
        -11.0 + 9.0 * self.severity
    }

    /// Writes the crackle into `track`, and returns the level that it should have.
    fn discharges(&self, track: &mut Track, dice: &mut Dice) -> f64 {
        let (polarity, mut pulses) = (dice.uniform(0.5..1.0), track.blank());
        // A void breaks down again each time that the voltage across it has risen far enough.
        for (half, zero) in self.grid.half_cycles(&self.during, 0.25).enumerate() {
            for _ in 0..dice.count(1..5) {
                let time = zero + dice.uniform(0.08..0.24) / self.grid.hz;
                let size = dice.gain(3.0) * if half % 2 == 0 { 1.0 } else { polarity };
                pulses.burst(dice, time, 0.000_4, size);
            }
        }
        *track = pulses.filter(Pass::High, dice.uniform(2_400.0..3_200.0), 0.8);
        -16.0 + 10.0 * self.severity
    }

    /// The cooling fans: rushing air, and the tone of blades on a motor that slips behind the mains.
    pub fn fans(&self, like: &Track, dice: &mut Dice) -> Track {
        let (blade_hz, speed) = (7.0 * self.grid.hz / 3.0 * dice.uniform(0.955..0.97), like.wander(dice, 2.0));
        let (mut blades, mut fans) = (like.blank(), like.blank());
        let timbre = overtones(dice, 4, 1.0, 1.0);
        blades.tone(0.0..like.seconds(), &timbre, |time| (blade_hz * (1.0 + 0.002 * speed.at(time)), 1.0));
        fans.mix(&like.noise(dice).filter(Pass::Band, 350.0, 0.5), 0.0);
        fans.mix(&blades, -6.0);
        fans
    }
}

/// The strain of core steel at a `flux` density, where 1 is the rated peak.
///
/// Steel stretches whichever way the flux runs, with a sharp turn near zero and a steep rise towards saturation.
fn magnetostriction(flux: f64) -> f64 {
    0.5 * (flux * flux + 0.03).sqrt() + 0.25 * flux.powi(6)
}

/// What the tank makes of a force. Its modes move a little with the oil's temperature.
fn through_tank(force: Track, dice: &mut Dice) -> Track {
    let warmth = dice.uniform(0.99..1.01);
    let mut modes = MODES.map(|(hz, weight)| (Filter::new(Pass::Band, hz * warmth, MODE_Q, force.rate), weight));
    force.map(|_, sample| modes.iter_mut().map(|(mode, weight)| *weight * mode.next(sample)).sum())
}
