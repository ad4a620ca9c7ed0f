//! A detector from one machine's healthy recordings alone.

use corehum_engine::format::{LOGITS, Labels, Program, Tensor};
use corehum_engine::screening::{Baseline, CENTRES, FrequencyBand, Screening};
use corehum_engine::{Isa, Plan};

use super::Known;
use super::fit::{Fit, Point, Recipe, count_windows, fit, points};
use crate::Error;
use crate::error::ensure;
use corehum_compiler::Options;

const BANDS: usize = 32;
/// Each band's level, then how much it fluctuates.
const WIDTH: usize = 2 * BANDS;
/// The top of the highest band, as a share of the rate. Above it, recordings differ by their anti-aliasing filters.
const TOP: f32 = 0.47;
const SHORTEST_FRAME_SECONDS: f32 = 0.03;
const FEWEST_FRAME_SAMPLES: usize = 256;
/// A default window is a second, or this many frames end to end if that is longer.
const FRAMES_IN_A_WINDOW: usize = 16;
/// A centre stands for at least this many windows of a recording.
const SHORTEST_STRETCH: usize = 10;
/// A band has moved when it is this many deviations, and this many decibels, from healthy.
const MOVE: f64 = 3.0;

/// No value is taken to be steadier than 1 dB, however short the recording.
const RECIPE: Recipe =
    Recipe { between_centres: true, shrinkage: 0.5, least_variance: 1.0, margin: 1.1, least_reach: 1.0 };

/// Makes a baseline: run healthy windows through its [`plan`](Self::plan), then [`learn`](Self::learn) from them.
#[derive(Clone, Debug)]
pub struct BaselineLearner {
    /// Samples to embedding.
    features: Program,
    rate: u32,
    tolerance: f32,
    plan: Plan,
}

impl BaselineLearner {
    /// The rate that a baseline listens at, unless its recordings have a lower one.
    pub const USUAL_RATE: u32 = 16_000;
    /// A baseline of fewer windows than this has seen little of the machine, and is made more lenient.
    pub const ENOUGH_WINDOWS: usize = 60;

    /// A learner at `rate` hertz, with windows of one second or of `window_seconds`.
    pub fn new(rate: u32, window_seconds: Option<f64>) -> Result<Self, Error> {
        ensure!((10..=1_000_000).contains(&rate), "the rate is {rate} Hz; a baseline takes 10 to 1000000 Hz");
        let frame = ((rate as f32 * SHORTEST_FRAME_SECONDS) as usize).max(FEWEST_FRAME_SAMPLES).next_power_of_two();
        let usual = (FRAMES_IN_A_WINDOW * frame).max(rate as usize);
        let window = window_seconds.map_or(usual, |seconds| (seconds * f64::from(rate)).round() as usize);
        ensure!(window >= 4 * frame, "at {rate} Hz a window must last at least {} s", 4.0 * frame as f32 / rate as f32);

        let options = Options { description: Some(describe(rate, window, frame)), ..Options::default() };
        let no_tensors = [&2_u64.to_le_bytes()[..], b"{}"].concat();
        let features = corehum_compiler::compile(&no_tensors, &options)?;
        let everything = Fit { width: WIDTH, centres: vec![0.0; WIDTH], whitening: vec![0.0; WIDTH * WIDTH] };
        let program = with_baseline(features.clone(), &everything, Vec::new());
        let plan = Plan::from_program(program, Isa::from_environment().map_err(corehum_engine::Error::from)?)?;
        Ok(Self { features, rate, tolerance: 1.0, plan })
    }

    /// Lets input lie `tolerance` times as far from healthy before it is abnormal.
    pub fn with_tolerance(self, tolerance: f32) -> Self {
        Self { tolerance, ..self }
    }

    /// A plan that gives each window's [`embedding`](super::embedding), and calls every window normal.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The baseline of the `healthy` recordings.
    pub fn learn(&self, healthy: &[Known]) -> Result<Program, Error> {
        let windows = count_windows(WIDTH, healthy)?;
        // A few recordings are likely to be different loads, and one held out would look like a fault to the rest.
        let recordings = points(WIDTH, &healthy.iter().collect::<Vec<_>>(), 5);
        // A brief recording cannot show how the machine varies, so up to twice as much is allowed for.
        let recipe = Recipe { least_reach: 2.0 - (windows as f64 / Self::ENOUGH_WINDOWS as f64).min(1.0), ..RECIPE };
        let (mut fit, strayed) = fit(WIDTH, &in_stretches(recordings, windows), &recipe)?;
        fit.widen(self.tolerance)?;
        let band = |(band, strayed): (usize, &f64)| FrequencyBand {
            low_hz: self.mel_hz(band as f32 + 0.5),
            high_hz: self.mel_hz(band as f32 + 1.5),
            tolerance_db: (MOVE * strayed.max(1.0)) as f32,
        };
        let bands = strayed[..BANDS].iter().enumerate().map(band).collect();
        Ok(corehum_compiler::verified(with_baseline(self.features.clone(), &fit, bands))?)
    }

    /// The frequency, to a tenth of a hertz, at a position among the edges of the mel triangles.
    fn mel_hz(&self, edge: f32) -> f32 {
        let top = (TOP * self.rate as f32 / 700.0).ln_1p();
        (7_000.0 * (top * edge / (BANDS + 1) as f32).exp_m1()).round() / 10.0
    }
}

/// Gives each stretch of time a centre of its own, so that every load that was recorded counts as healthy.
fn in_stretches(recordings: Vec<Vec<Point<'_>>>, windows: usize) -> Vec<Point<'_>> {
    let fewest = windows.div_ceil(CENTRES.most as usize);
    let (mut all, mut group, mut members) = (Vec::with_capacity(windows), 0, 0);
    for (position, point) in recordings.into_iter().flat_map(|points| points.into_iter().enumerate()) {
        if members >= fewest && (position == 0 || members >= SHORTEST_STRETCH) {
            (group, members) = (group + 1, 0);
        }
        members += 1;
        all.push(Point { group, ..point });
    }
    all
}

/// Fluctuation is the mean excess of a band over its own level. Rattles and discharges raise it before the level.
fn describe(rate: u32, window: usize, frame: usize) -> String {
    let (hop, high, decibels) = (frame / 2, TOP * rate as f32, r#"unit = "power_db", floor = 1e-30"#);
    format!(
        r#"
        outputs = {{ embedding = "embedding" }}
        layers = [
            {{ name = "level", op = "mean", input = "bands", axes = [1], keep = true }},
            {{ name = "negated", op = "affine", scale = -1 }},
            {{ op = "add", inputs = ["bands", "negated"] }},
            {{ op = "relu" }},
            {{ op = "mean", axes = [1], keep = true }},
            {{ name = "fluctuation", op = "affine", scale = 10 }},
            {{ op = "concatenate", inputs = ["level", "fluctuation"], axis = 2 }},
            {{ name = "embedding", op = "flatten" }},
        ]

        [front_end]
        rate = {rate}
        window = {window}
        level = "mean"
        stages = [
            {{ name = "frames", op = "stft", length = {frame}, hop = {hop}, divisor = "taper" }},
            {{ name = "spectrogram", op = "spectrogram", first_bin = 1, log = {{ {decibels}, depth = 80 }} }},
            {{ name = "bands", op = "mel", input = "frames", bands = {BANDS}, high = {high}, log = {{ {decibels} }} }},
        ]
        "#
    )
}

fn with_baseline(mut program: Program, fit: &Fit, bands: Vec<FrequencyBand>) -> Program {
    let names = vec!["normal".to_owned(), "abnormal".to_owned()];
    program.outputs.push(Tensor { name: LOGITS.into(), shape: vec![names.len()], offset: program.arena_len });
    program.arena_len += names.len();
    program.labels = Labels { healthy: names[..1].to_vec(), names, critical: Vec::new() };
    program.screening = Screening::Baseline(Baseline { region: fit.store(&mut program.constants), bands });
    program
}
