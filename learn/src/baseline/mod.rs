//! A detector from one machine's healthy recordings alone.

mod features;
mod hum;
mod presence;
mod sensitivity;
mod spectrum;
mod window_size;

use std::str::FromStr;

use corehum_engine::format::{Baseline, EMBEDDING, FrequencyBand, Hum, LINES, Program, Screening};
use corehum_engine::{Isa, Plan, Session};
use corehum_recording::{Excerpt, Windowing};
pub use sensitivity::Sensitivity;
pub use window_size::USUAL_RATE;

use self::features::Features;
use self::hum::Readings;
use self::spectrum::{Embedding, Recipe};
use self::window_size::WindowSize;
use crate::corpus::{Corpus, Learnt, Measured, Observer, count_of_windows, count_windows, warn};
use crate::error::{Error, ensure};

/// A baseline of fewer windows than this has seen little of the machine, and its bands are judged more leniently.
const ENOUGH_WINDOWS: usize = 60;
/// Fewer seconds than this are unlikely to hold more than one load.
const ENOUGH_SECONDS: f64 = 300.0;
/// A baseline that needs more decibels than this is too wide to be of much use.
const BLUNT_DB: f32 = 12.0;
/// Recordings hold a hum if this share of their windows does. The rest may be weather.
const HUMMING_SHARE: f64 = 0.1;
/// No band is taken to be steadier than this. The background of a hum follows the time of day, and gets more.
const LEAST_SPREAD_DB: [f32; 2] = [1.0, 2.5];
/// A band has moved when it is this many spreads from healthy.
const MOVE: f32 = 3.0;

/// What a baseline listens to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detector {
    /// The sound that is locked to the mains, as a transformer's is.
    Hum,
    /// The whole spectrum, for any other machine.
    Broadband,
}

impl FromStr for Detector {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "hum" => Ok(Self::Hum),
            "broadband" => Ok(Self::Broadband),
            _ => Err("the detector is `hum` or `broadband`"),
        }
    }
}

/// How to make a baseline. What is `None` is chosen to suit the recordings.
#[derive(Clone, Copy, Debug, Default)]
pub struct BaselineOptions {
    /// What it listens to.
    pub detector: Option<Detector>,
    /// The plan's rate in hertz.
    pub rate: Option<u32>,
    /// The length of a window.
    pub window_seconds: Option<f64>,
    /// How many times further than usual a window may lie from healthy.
    pub tolerance: Option<f32>,
}

/// What one plan measured in one window.
struct Window {
    embedding: Embedding,
    readings: Readings,
    /// The mean square about the mean.
    power: f64,
}

/// Learns a baseline from `healthy` recordings.
pub fn learn_baseline(
    healthy: &Corpus<'_>,
    options: &BaselineOptions,
    observer: Observer<'_>,
) -> Result<Learnt<Plan>, Error> {
    let tolerance = options.tolerance.unwrap_or(1.0);
    corehum_compiler::calibration::check_tolerance(tolerance)?;
    let size = WindowSize::choose(healthy, options.rate, options.window_seconds)?;
    let mut candidates = candidates(size, options.detector)?;
    let plans = candidates.iter().map(|features| load(features.program.clone())).collect::<Result<Vec<_>, _>>()?;
    let measured = healthy.measure(&plans, measure, observer)?;
    count_windows(&measured)?;

    let chosen = choose(&candidates, &measured, options.detector);
    let Features { mut program, edges_hz, lines } = candidates.swap_remove(chosen);
    let mut recordings: Vec<Vec<_>> =
        measured.iter().map(|windows| windows.iter().map(|each| &each[chosen]).collect()).collect();
    let hum = lines.map(|(mains_hz, lines)| {
        let all = || recordings.iter().flatten();
        let humming = all().filter(|window| presence::hum_share(&lines, &window.readings, window.power).is_some());
        let mut typical: Vec<_> = humming.map(|window| &window.readings).collect();
        if typical.is_empty() {
            typical.extend(all().map(|window| &window.readings));
        }
        let outline = hum::outline(mains_hz, lines, &typical, tolerance);
        keep_clear(&outline, &mut recordings, healthy, observer)?;
        hum::learn(outline, &part(&recordings, |window| &window.readings), &mut program.constants)
    });
    let (hum, windows) = (hum.transpose()?, count_windows(&recordings)?);

    // A brief recording cannot show how the machine varies, so up to twice as much is allowed for.
    let leniency = 2.0 - (windows as f32 / ENOUGH_WINDOWS as f32).min(1.0);
    let least_spread_db = LEAST_SPREAD_DB[usize::from(hum.is_some())];
    let recipe = Recipe { bands: edges_hz.len() - 1, least_spread_db, tolerance: tolerance * leniency };
    let (region, spreads) =
        spectrum::learn(&part(&recordings, |window| &window.embedding), &recipe, &mut program.constants)?;
    let band = |(&[low, high], spread): (&[f64; 2], f32)| FrequencyBand {
        low_hz: low as f32,
        high_hz: high as f32,
        tolerance_db: MOVE * spread,
    };
    let bands = edges_hz.array_windows().zip(spreads).map(band).collect();
    program.screening = Screening::Baseline(Baseline { region, bands, hum });

    let learnt = finish(program, healthy, windows, observer)?;
    if windows < ENOUGH_WINDOWS || learnt.seconds < ENOUGH_SECONDS {
        let extent = count_of_windows(windows);
        warn(
            observer,
            format!(
                "{extent} cover too little of a machine; record minutes at each load, and extend the baseline with them"
            ),
        )?;
    }
    Ok(learnt)
}

/// Teaches the baseline `plan` that more recordings are `healthy`: a new season, or the sound behind a false alarm.
///
/// It keeps its detector, its window and its tolerance, and all that it called normal stays so.
pub fn extend_baseline(plan: &Plan, healthy: &Corpus<'_>, observer: Observer<'_>) -> Result<Learnt<Plan>, Error> {
    let (mut program, healthy) = (plan.program().clone(), healthy.for_plan(plan));
    let Screening::Baseline(baseline) = &mut program.screening else {
        return Err(Error::new("only a baseline can be extended; a trained model is calibrated again"));
    };
    let measured = healthy.measure(std::slice::from_ref(plan), measure, observer)?;
    let mut recordings: Vec<Vec<_>> = measured.iter().map(|windows| windows.iter().flatten().collect()).collect();
    if let Some(hum) = &mut baseline.hum {
        keep_clear(hum, &mut recordings, &healthy, observer)?;
        *hum = hum::extend(hum, &part(&recordings, |window| &window.readings), &mut program.constants)?;
    }
    let windows = recordings.iter().map(Vec::len).sum();
    ensure!(windows > 0, "the recordings have no window to learn from");
    baseline.region =
        spectrum::extend(&baseline.region, &part(&recordings, |window| &window.embedding), &mut program.constants)?;
    finish(program, &healthy, windows, observer)
}

/// The features of every baseline that the recordings may turn out to need.
fn candidates(size: WindowSize, detector: Option<Detector>) -> Result<Vec<Features>, Error> {
    let mut candidates = Vec::new();
    if detector != Some(Detector::Broadband) {
        for mains in [50.0, 60.0] {
            candidates.extend(Features::hum(size, mains)?);
        }
    }
    if detector != Some(Detector::Hum) {
        candidates.push(Features::broadband(size)?);
    }
    ensure!(!candidates.is_empty(), "a hum takes windows of at least 0.25 s, at 320 Hz or more");
    Ok(candidates)
}

/// The candidate whose hum is strongest, or else the broadband one.
fn choose(candidates: &[Features], measured: &[Vec<Vec<Window>>], detector: Option<Detector>) -> usize {
    let hums = candidates.iter().enumerate().filter_map(|(index, features)| {
        let (lines, windows) =
            (&features.lines.as_ref()?.1, || measured.iter().flatten().map(move |each| &each[index]));
        if detector == Some(Detector::Hum) {
            return Some((
                index,
                windows().map(|window| presence::even_share(lines, &window.readings, window.power)).sum(),
            ));
        }
        let shares: Vec<_> =
            windows().filter_map(|window| presence::hum_share(lines, &window.readings, window.power)).collect();
        let enough = (HUMMING_SHARE * windows().count() as f64).max(3.0);
        (shares.len() as f64 >= enough).then(|| (index, shares.iter().sum::<f64>()))
    });
    hums.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(candidates.len() - 1, |(index, _)| index)
}

/// Leaves out the windows that hold no hum, or in which it is drowned, and says so.
fn keep_clear(
    hum: &Hum,
    recordings: &mut [Vec<&Window>],
    corpus: &Corpus<'_>,
    observer: Observer<'_>,
) -> Result<(), Error> {
    for (index, windows) in recordings.iter_mut().enumerate() {
        let left_out = windows.extract_if(.., |window| !hum::is_clear(hum, &window.readings)).count();
        if left_out > 0 {
            let (name, count) = (corpus.name(index), count_of_windows(left_out));
            warn(observer, format!("{}: left out {count} with no clear hum", name.display()))?;
        }
    }
    Ok(())
}

fn measure(excerpt: &Excerpt, sessions: &mut [Session]) -> Measured<Vec<Window>> {
    let (samples, mut windows) = (excerpt.samples().iter().map(|&sample| f64::from(sample)), Vec::new());
    let mean = samples.clone().sum::<f64>() / samples.len() as f64;
    let power = samples.clone().map(|sample| (sample - mean).powi(2)).sum::<f64>() / samples.len() as f64;
    for session in sessions {
        let diagnosis = excerpt.diagnose(session)?;
        if diagnosis.status().is_sensor_fault() {
            return Ok(Err(diagnosis.status()));
        }
        let [embedding, lines] = [EMBEDDING, LINES].map(|name| diagnosis.outputs().get(name).unwrap_or_default());
        windows.push(Window { embedding: embedding.to_vec(), readings: lines.as_chunks().0.to_vec(), power });
    }
    Ok(Ok(windows))
}

fn part<'a, T>(recordings: &[Vec<&'a Window>], of: impl Fn(&'a Window) -> &'a T) -> Vec<Vec<&'a T>> {
    recordings.iter().map(|windows| windows.iter().map(|window| of(window)).collect()).collect()
}

fn load(program: Program) -> Result<Plan, Error> {
    Ok(Plan::from_program(program, Isa::from_environment().map_err(corehum_engine::Error::from)?)?)
}

fn finish(
    program: Program,
    corpus: &Corpus<'_>,
    windows: usize,
    observer: Observer<'_>,
) -> Result<Learnt<Plan>, Error> {
    let plan = load(Program { channel: corpus.channel(), ..program })?;
    if let Some(Sensitivity { whole_db, .. }) = Sensitivity::of(&plan)?.filter(|found| found.whole_db > BLUNT_DB) {
        warn(
            observer,
            format!(
                "a rise of up to {whole_db:.0} dB may go unseen; \
                 give each machine and each place of the sensor its own baseline"
            ),
        )?;
    }
    Ok(Learnt { seconds: windows as f64 * Windowing::of(&plan)?.window_seconds(), result: plan })
}
