//! The smallest changes that a baseline would catch.

use std::fmt;

use corehum_engine::Plan;
use corehum_engine::format::{Baseline, Hum, Line};
use corehum_engine::screening::hum::{HumGauge, UNHEARD_DB};
use corehum_engine::screening::{Gauge, Symptom};

use crate::error::Error;
use crate::statistics::median;

/// Changes are tried in steps of this many decibels, up to [`LARGEST_DB`].
const STEP_DB: f32 = 0.25;
const LARGEST_DB: f32 = 60.0;

/// The least changes, in decibels, from which a baseline calls its quietest learnt state abnormal.
///
/// Each is found by raising that state's levels, in the noise that was usual while it was learnt, and asking the
/// detector. A change that another recorded load explains is not caught, so wide recordings show here.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sensitivity {
    /// The mains frequency, if the baseline listens to a hum.
    pub mains_hz: Option<f32>,
    /// A rise of the whole hum, or of the whole spectrum.
    pub whole_db: f32,
    /// A rise of one clear harmonic or one band alone. It is the median over them.
    pub single_db: f32,
    /// The faintest pulsing sound in one band, against the hum. It is the median over the bands, if there are any.
    pub discharge_db: Option<f32>,
}

impl Sensitivity {
    /// That of the least sensitive channel of `plan`, or `None` if it is no baseline.
    pub fn of(plan: &Plan) -> Result<Option<Self>, Error> {
        Ok(Self::of_each_channel(plan)?.into_iter().max_by(|a, b| a.whole_db.total_cmp(&b.whole_db)))
    }

    /// That of each channel of `plan`, if it is a baseline. A change that is not caught at 60 dB is infinite.
    pub fn of_each_channel(plan: &Plan) -> Result<Vec<Self>, Error> {
        let of_one = |baseline: &Baseline| match &baseline.hum {
            Some(hum) => Self::of_hum(plan, hum),
            None => Self::of_spectrum(plan, baseline),
        };
        plan.program().screening.baselines().iter().map(of_one).collect()
    }

    fn of_spectrum(plan: &Plan, Baseline { region, bands, .. }: &Baseline) -> Result<Self, Error> {
        let (constants, width) = (&plan.program().constants, region.width());
        let (gauge, centres) = (Gauge::new(region, constants, width, plan.isa())?, constants.floats(region.centres)?);
        let loudness = |centre: &&[f32]| centre[..bands.len()].iter().sum::<f32>();
        let quietest = centres.chunks(width).min_by(|a, b| loudness(a).total_cmp(&loudness(b))).unwrap_or_default();
        let least = |moved: std::ops::Range<usize>| {
            least_caught(|rise| {
                let mut embedding = quietest.to_vec();
                embedding[moved.clone()].iter_mut().for_each(|level| *level += rise);
                gauge.nearest(&embedding, &mut vec![0.0; width]).distance
            })
        };
        let single_db = median((0..bands.len()).map(|band| least(band..band + 1))).unwrap_or(f32::INFINITY);
        Ok(Self { mains_hz: None, whole_db: least(0..bands.len()), single_db, discharge_db: None })
    }

    fn of_hum(plan: &Plan, hum: &Hum) -> Result<Self, Error> {
        let gauge = HumGauge::new(hum, &plan.program().constants)?;
        let power = |state: &&[[f32; 2]]| {
            let tones = hum.lines.iter().zip(*state).filter(|(line, _)| line.envelope_of.is_none());
            tones.map(|(_, [_, high])| 10_f64.powf(f64::from(*high) / 10.0)).sum::<f64>()
        };
        let state = gauge.states().min_by(|a, b| power(a).total_cmp(&power(b))).unwrap_or_default();
        let least = |moves: &dyn Fn(usize, &Line) -> bool| {
            least_caught(|rise| {
                let reading = |(index, line): (usize, &Line)| {
                    [state[index][1] + if moves(index, line) { rise * line.slope() } else { 0.0 }, line.usual_noise_db]
                };
                gauge.nearest(&hum.lines.iter().enumerate().map(reading).collect::<Vec<_>>()).1
            })
        };
        let is_heard = |index: usize| state[index][0] > UNHEARD_DB;
        let even = hum
            .lines
            .iter()
            .enumerate()
            .filter(|(index, line)| line.symptom() == Symptom::EvenHarmonics && is_heard(*index));
        let single_db =
            median(even.take(6).map(|(alone, _)| least(&|index, _| index == alone))).unwrap_or(f32::INFINITY);
        // A discharge pulses twice in a cycle. The line of a sound that comes in short pulses is about its mean power.
        let pulses = hum.lines.iter().enumerate().filter(|(_, line)| line.envelope_of.is_some() && line.harmonic == 2);
        let pulse_db =
            |(alone, line): (usize, &Line)| state[alone][1] / line.slope() + least(&|index, _| index == alone);
        let discharge_db = median(pulses.map(pulse_db)).map(|level| level - 10.0 * power(&state).log10() as f32);
        Ok(Self { mains_hz: Some(hum.mains_hz), whole_db: least(&|index, _| is_heard(index)), single_db, discharge_db })
    }
}

/// The first rise whose `score` is above 1.
fn least_caught(score: impl Fn(f32) -> f32) -> f32 {
    let mut rises = (1..=(LARGEST_DB / STEP_DB) as u32).map(|step| step as f32 * STEP_DB);
    rises.find(|&rise| score(rise) > 1.0).unwrap_or(f32::INFINITY)
}

impl fmt::Display for Sensitivity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let &Self { whole_db, single_db, .. } = self;
        match self.mains_hz {
            Some(hertz) => {
                write!(formatter, "{whole_db:.1} dB in the whole {hertz} Hz hum, {single_db:.1} dB in one harmonic")
            }
            None => write!(formatter, "{whole_db:.1} dB in the whole spectrum, {single_db:.1} dB in one band"),
        }?;
        self.discharge_db.map_or(Ok(()), |level| write!(formatter, ", a discharge at {level:+.0} dB against the hum"))
    }
}
