//! A detector from one machine's healthy recordings alone.

mod channels;
mod clock;
mod extension;
mod features;
mod hum;
mod presence;
mod sensitivity;
mod spectrum;
mod window;
mod window_size;

use std::str::FromStr;

use corehum_engine::format::{Baseline, Constants, FrequencyBand, Program, Screening};
use corehum_engine::{Isa, Plan};
use corehum_recording::Windowing;
pub use extension::{accept_as_normal, extend_baseline};
pub use sensitivity::Sensitivity;
pub use window_size::USUAL_RATE;

use self::channels::{Track, Tracks, of_channel};
use self::features::Features;
use self::spectrum::Recipe;
use self::window::{keep_clear, part};
use self::window_size::WindowSize;
use crate::corpus::{Corpus, Learnt, Observer, count_of_windows, count_windows, warn};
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

/// Learns a baseline from `healthy` recordings: of the channels that the corpus names, or else of all that work.
pub fn learn_baseline(
    healthy: &Corpus<'_>,
    options: &BaselineOptions,
    observer: Observer<'_>,
) -> Result<Learnt<Plan>, Error> {
    let tolerance = options.tolerance.unwrap_or(1.0);
    corehum_compiler::calibration::check_tolerance(tolerance)?;
    let size = WindowSize::choose(healthy, options.rate, options.window_seconds)?;
    let candidates = candidates(size, options.detector)?;
    let plans = candidates.iter().map(|features| load(features::program(size, &[features])?));
    let Tracks { tracks, choice } = Tracks::measure(healthy, &plans.collect::<Result<Vec<_>, _>>()?, observer)?;
    count_windows(tracks.first().map_or(&[], |track| &track.recordings))?;
    if candidates.iter().any(|features| features.lines.is_some()) {
        clock::check(&tracks)?;
    }

    let chosen = choose(&candidates, &tracks, options.detector);
    let mut program = features::program(size, &Vec::from_iter(chosen.iter().map(|&index| &candidates[index])))?;
    let (mut baselines, mut windows) = (Vec::new(), usize::MAX);
    for (track, index) in tracks.iter().zip(chosen) {
        let place = of_channel(&track.channel.text(), tracks.len());
        let report = |counts: &[usize]| warn_of_unclear(counts, &place, healthy, observer);
        let learnt = learn_channel(track, (index, &candidates[index]), tolerance, &mut program.constants, report);
        let (baseline, count) = learnt.map_err(|error| match error {
            Error::Unlearnable(why) if tracks.len() > 1 => Error::new(format_args!("channel {}: {why}", track.channel)),
            other => other,
        })?;
        baselines.push(baseline);
        windows = windows.min(count);
    }
    let program = Program { screening: Screening::from_baselines(baselines), channel: choice, ..program };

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

/// The baseline of one channel, on the candidate with this index, and the number of windows that it was learnt from.
///
/// `report` hears how many windows of each recording had no clear hum.
fn learn_channel(
    track: &Track,
    (chosen, Features { edges_hz, lines, .. }): (usize, &Features),
    tolerance: f32,
    constants: &mut Constants,
    report: impl FnOnce(&[usize]) -> Result<(), Error>,
) -> Result<(Baseline, usize), Error> {
    let mut recordings: Vec<Vec<_>> =
        track.recordings.iter().map(|windows| windows.iter().map(|each| &each.windows[chosen]).collect()).collect();
    let hum = lines.clone().map(|(mains_hz, lines)| {
        let all = || track.recordings.iter().flatten().map(|each| (&each.windows[chosen].readings, each.power));
        let humming = all().filter(|(readings, power)| presence::hum_share(&lines, readings, *power).is_some());
        let mut typical: Vec<_> = humming.map(|(readings, _)| readings).collect();
        if typical.is_empty() {
            typical.extend(all().map(|(readings, _)| readings));
        }
        let outline = hum::outline(mains_hz, lines, &typical, tolerance);
        report(&keep_clear(&outline, &mut recordings))?;
        hum::learn(outline, &part(&recordings, |window| &window.readings), constants)
    });
    let (hum, windows) = (hum.transpose()?, count_windows(&recordings)?);

    // A brief recording cannot show how the machine varies, so up to twice as much is allowed for.
    let leniency = 2.0 - (windows as f32 / ENOUGH_WINDOWS as f32).min(1.0);
    let least_spread_db = LEAST_SPREAD_DB[usize::from(hum.is_some())];
    let recipe = Recipe { bands: edges_hz.len() - 1, least_spread_db, tolerance: tolerance * leniency };
    let (region, spreads) = spectrum::learn(&part(&recordings, |window| &window.embedding), &recipe, constants)?;
    let band = |(&[low, high], spread): (&[f64; 2], f32)| FrequencyBand {
        low_hz: low as f32,
        high_hz: high as f32,
        tolerance_db: MOVE * spread,
    };
    Ok((Baseline { region, bands: edges_hz.array_windows().zip(spreads).map(band).collect(), hum }, windows))
}

/// The features of every baseline that the recordings may turn out to need.
fn candidates(size: WindowSize, detector: Option<Detector>) -> Result<Vec<Features>, Error> {
    let mut candidates = Vec::new();
    if detector != Some(Detector::Broadband) {
        candidates.extend([50.0, 60.0].into_iter().filter_map(|mains| Features::hum(size, mains)));
    }
    if detector != Some(Detector::Hum) {
        candidates.push(Features::broadband(size));
    }
    ensure!(!candidates.is_empty(), "a hum takes windows of at least 0.25 s, at 320 Hz or more");
    Ok(candidates)
}

/// The candidate for each track: the hum that is strongest over all of them if it holds that, or else broadband.
fn choose(candidates: &[Features], tracks: &[Track], detector: Option<Detector>) -> Vec<usize> {
    let strength = |index: usize, track: &Track| {
        let lines = &candidates[index].lines.as_ref()?.1;
        let windows = || track.recordings.iter().flatten().map(|each| (&each.windows[index].readings, each.power));
        if detector == Some(Detector::Hum) {
            return Some(windows().map(|(readings, power)| presence::even_share(lines, readings, power)).sum());
        }
        let shares: Vec<_> =
            windows().filter_map(|(readings, power)| presence::hum_share(lines, readings, power)).collect();
        let enough = (HUMMING_SHARE * windows().count() as f64).max(3.0);
        (shares.len() as f64 >= enough).then(|| shares.iter().sum::<f64>())
    };
    let total = |index: usize| tracks.iter().filter_map(|track| strength(index, track)).reduce(|a, b| a + b);
    let hums = (0..candidates.len()).filter_map(|index| Some((index, total(index)?)));
    let hum = hums.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index);
    let own = |track| hum.filter(|&hum| strength(hum, track).is_some()).unwrap_or(candidates.len() - 1);
    tracks.iter().map(own).collect()
}

/// Says how many windows of each recording were left out for want of a clear hum. `place` names their channel.
fn warn_of_unclear(counts: &[usize], place: &str, corpus: &Corpus<'_>, observer: Observer<'_>) -> Result<(), Error> {
    for (index, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
        let (name, count) = (corpus.name(index), count_of_windows(count));
        warn(observer, format!("{}: left out {count}{place} with no clear hum", name.display()))?;
    }
    Ok(())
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
    let plan = load(program)?;
    if let Some(Sensitivity { whole_db, .. }) = Sensitivity::of(&plan)?.filter(|found| found.whole_db > BLUNT_DB) {
        warn(
            observer,
            format!(
                "a rise of up to {whole_db:.0} dB may go unseen; \
                 give each machine and each place of the sensor its own baseline"
            ),
        )?;
    }
    let seconds = windows as f64 * Windowing::of(&plan)?.window_seconds();
    Ok(Learnt { result: plan, seconds, recordings: corpus.signals.len() })
}
