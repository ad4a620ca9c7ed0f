//! One recording: the transformer, its fans and the weather, as a sensor picks them up.

use crate::dice::{Dice, amplitude};
use crate::filter::Pass;
use crate::track::Track;
use crate::transformer::{Condition, Grid, Transformer};
use crate::weather::Weather;

/// The healthy hum against full scale, which leaves room for a fault in a storm.
const HUM_DB: f64 = -32.0;
const SENSOR_NOISE_DB: f64 = -45.0;
/// The tank's filters settle in this time, which is left out.
const SETTLING_SECONDS: f64 = 0.25;

/// What picks the signal up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sensor {
    /// A microphone near the tank, at 16 kHz.
    #[default]
    Sound,
    /// An accelerometer on the tank, at 8 kHz.
    Vibration,
}

impl Sensor {
    /// Samples in a second.
    pub fn rate(self) -> u32 {
        match self {
            Self::Sound => 16_000,
            Self::Vibration => 8_000,
        }
    }
}

/// How loud the weather is at a microphone. An accelerometer gets 10 dB less of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outdoors {
    /// No weather.
    Still,
    /// From 30 to 15 dB below the healthy hum.
    #[default]
    Light,
    /// From 5 dB below the healthy hum to 5 dB above it.
    Heavy,
}

/// Everything that decides a recording. Every scene has the same transformer.
#[derive(Clone, Copy, Debug)]
pub struct Scene {
    /// The state of the transformer.
    pub condition: Condition,
    /// What picks it up.
    pub sensor: Sensor,
    /// The grid's nominal frequency.
    pub mains_hz: f64,
    /// How loud the weather is.
    pub outdoors: Outdoors,
    /// How long the condition lasts.
    pub seconds: f64,
    /// How long the transformer is normal before that, and again after it.
    pub normal_around: f64,
    /// Chooses a series of recordings.
    pub seed: u64,
    /// The place in that series. A few in a row span the loads, the severities and the kinds of weather, and every
    /// second one has the fans on.
    pub number: u32,
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            condition: Condition::default(),
            sensor: Sensor::default(),
            mains_hz: 50.0,
            outdoors: Outdoors::default(),
            seconds: 30.0,
            normal_around: 0.0,
            seed: 0,
            number: 0,
        }
    }
}

impl Scene {
    /// The recording, at the sensor's rate, with full scale at 1.
    pub fn samples(&self) -> Vec<f32> {
        let rate = self.sensor.rate();
        let count = |seconds: f64| (seconds * f64::from(rate)).round() as usize;
        let like = Track::new(rate, count(SETTLING_SECONDS) + count(self.seconds + 2.0 * self.normal_around));

        let mut series = Dice::new(self.seed);
        let weather = Weather::ALL[(series.count(0..7) + self.number as usize) % Weather::ALL.len()];
        // Steps of an irrational size fill a range evenly, however many are taken.
        let mut spread = |step: f64| (series.uniform(0.0..1.0) + step * f64::from(self.number)).fract();
        let (load, severity) = (0.2 + 0.8 * spread(5f64.sqrt() / 2.0 - 0.5), spread(2f64.sqrt()));
        let mut dice = series.branch(u64::from(self.number) << 8 | self.condition as u64);

        let onset = SETTLING_SECONDS + self.normal_around;
        let transformer = Transformer {
            grid: Grid::new(self.mains_hz, &like, &mut dice),
            load,
            condition: self.condition,
            severity,
            during: onset..onset + self.seconds,
        };
        let wall = transformer.vibration(&like, &mut dice.branch(0));
        let (mut signal, airborne_db) = match self.sensor {
            // A wall radiates poorly at wavelengths longer than itself.
            Sensor::Sound => (wall.filter(Pass::High, 130.0, 0.6), 0.0),
            Sensor::Vibration => (wall, -10.0),
        };
        if self.number % 2 == 1 {
            signal.mix(&transformer.fans(&like, &mut dice), airborne_db - 15.0);
        }
        signal.mix(&like.noise(&mut dice), SENSOR_NOISE_DB);
        let weather_db = match self.outdoors {
            Outdoors::Still => None,
            Outdoors::Light => Some(-30.0..-15.0),
            Outdoors::Heavy => Some(-5.0..5.0),
        };
        if let Some(weather_db) = weather_db {
            signal.mix(&weather.track(&like, &mut dice), airborne_db + dice.uniform(weather_db));
        }
        signal.scaled(amplitude(HUM_DB)).split_off(count(SETTLING_SECONDS))
    }
}
