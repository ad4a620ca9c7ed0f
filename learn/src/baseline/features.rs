//! The plans that measure what each kind of baseline judges.

use corehum_compiler::front_end::{
    BetweenHarmonics, Divisor, EnvelopeSpectrum, FrontEndSpec, Harmonics, Level, Log, Mel, Op, Periodogram, Series,
    Spectrogram, Stage, Stft, Unit,
};
use corehum_compiler::{Activation, GraphBuilder, NodeId, Options, compile_graph};
use corehum_engine::format::{
    Baseline, Constants, EMBEDDING, LINES, LOGITS, Labels, Line, Program, Region, Screening, Tensor,
};
use corehum_engine::limits::FFT;

use super::window_size::WindowSize;
use crate::error::Error;

/// The top of the highest band, as a share of the rate. Above it, recordings differ by their anti-aliasing filters.
const TOP: f64 = 0.47;
const DECIBELS: Log = Log { offset: 0.0, floor: 1e-30, unit: Unit::PowerDb, depth: None, relative: false };
/// A spectrogram's frame lasts this long and holds this many samples, if the window has room for four.
const FRAME: (f64, usize) = (0.03, 256);
const MOST_BANDS: usize = 32;
/// Fluctuation is measured in this many groups of bands. A knock moves a whole group at once, and noise does not.
const GROUPS: usize = 4;

/// Harmonics are measured up to this frequency.
const HIGHEST_HARMONIC_HZ: f64 = 2_000.0;
/// Discharges are sought in bands with these edges, since birds or crickets seldom fill them all.
const PULSE_EDGES_HZ: [f64; 8] = [1_000.0, 2_000.0, 3_200.0, 5_000.0, 7_500.0, 12_000.0, 20_000.0, 40_000.0];
/// Pulses make lines up to this multiple of the mains frequency.
const PULSE_HARMONICS: usize = 4;
const MOST_BACKGROUND_BANDS: usize = 16;
/// Shorter frames than this, in seconds, cannot tell a harmonic from the noise beside it.
const SHORTEST_HUM_FRAME: f64 = 0.25;

/// What one kind of baseline measures in one channel.
pub struct Features {
    stages: Vec<Stage>,
    /// The edges of the bands whose levels start the embedding.
    pub edges_hz: Vec<f64>,
    /// The mains frequency and the lines, for a hum.
    pub lines: Option<(f32, Vec<Line>)>,
}

impl Features {
    /// The level of each mel band, then how much each group of them fluctuates.
    pub fn broadband(size: WindowSize) -> Self {
        let (frame, high) = (frame_length(size), TOP * f64::from(size.rate));
        let count = (frame / 8).clamp(GROUPS, MOST_BANDS);
        let mel = Mel {
            bands: count,
            low: 0.0,
            high: Some(high),
            spacing: Default::default(),
            equal_area: false,
            log: Some(DECIBELS),
        };
        // Neighbouring triangles cross halfway between their peaks.
        let edges_hz = (0..=count).map(|edge| mel_hz((edge as f64 + 0.5) / (count + 1) as f64, high)).collect();
        Self { stages: vec![Stage::new("bands", Op::Mel(mel)).reading("frames")], edges_hz, lines: None }
    }

    /// The lines of the mains in the sound and in its envelopes, and the level of the bands between them.
    ///
    /// `None` if the windows are too short or too slow to hold them.
    pub fn hum(size: WindowSize, mains: f64) -> Option<Self> {
        let (rate, high) = (f64::from(size.rate), TOP * f64::from(size.rate));
        let length = size.window.min(size.rate as usize).min(FFT.most as usize / 2);
        let count = (HIGHEST_HARMONIC_HZ / mains).min(high / mains - 1.0) as usize;
        if count < 2 || (length as f64) < SHORTEST_HUM_FRAME * rate {
            return None;
        }
        let bands = ((high / 100.0) as usize).clamp(1, MOST_BACKGROUND_BANDS);
        // Below half the mains frequency there is only wind.
        let edges_hz: Vec<_> =
            (0..=bands).map(|edge| mel_hz(edge as f64 / bands as f64, high).max(mains / 2.0)).collect();
        let between = BetweenHarmonics { mains, count, edges: Series::List(edges_hz.clone()), log: Some(DECIBELS) };
        let mut stages = vec![
            Stage::new("spectrum", Op::Periodogram(Periodogram { length: Some(length) })),
            Stage::new("harmonics", Op::Harmonics(Harmonics { mains, count })),
            Stage::new("background", Op::BetweenHarmonics(between)).reading("spectrum"),
        ];
        let pulse_edges = pulse_edges(high);
        let pulse_bands = pulse_edges.array_windows().map(|band: &[f64; 2]| Some(band.map(|edge| edge as f32)));
        let pulses = pulse_bands.flat_map(|band| lines(PULSE_HARMONICS, band));
        let lines: Vec<_> = lines(count, None).chain(pulses).collect();
        if lines.len() > count {
            let envelopes = EnvelopeSpectrum { edges: Series::List(pulse_edges), hop: None, length: Some(length) };
            stages.push(Stage::new("envelope", Op::EnvelopeSpectrum(envelopes)));
            stages.push(Stage::new("pulses", Op::Harmonics(Harmonics { mains, count: PULSE_HARMONICS })));
        }
        Some(Self { stages, edges_hz, lines: Some((mains as f32, lines)) })
    }

    /// Adds the embedding and any lines of one channel. `own` gives that channel's part of a stage.
    fn add_to(
        &self,
        graph: &mut GraphBuilder,
        own: impl Fn(&mut GraphBuilder, &str) -> Result<NodeId, corehum_compiler::Error>,
    ) -> Result<(NodeId, Vec<NodeId>), corehum_compiler::Error> {
        if self.lines.is_some() {
            let sources = self.stages.iter().filter(|stage| matches!(stage.op, Op::Harmonics(_)));
            let lines = sources.map(|stage| own(graph, &stage.name).and_then(|lines| graph.reshape(lines, &[-1, 2])));
            let (lines, background) = (lines.collect::<Result<_, _>>()?, own(graph, "background")?);
            return Ok((graph.named(EMBEDDING).reshape(background, &[-1])?, lines));
        }
        let (bands, in_a_group) = (own(graph, "bands")?, (self.edges_hz.len() - 1) / GROUPS);
        let level = graph.named("level").mean(bands, &[1], true)?;
        let negated = graph.named("excess").affine(level, -1.0, 0.0)?;
        let excess = graph.add(bands, negated)?;
        let grouped = graph.named("groups").reshape(excess, &[-1, GROUPS as isize, in_a_group as isize])?;
        let grouped = graph.mean(grouped, &[2], false)?;
        let peaks = graph.named("fluctuation").activate(grouped, Activation::Relu)?;
        let fluctuation = graph.mean(peaks, &[0], false)?;
        // Rattles and knocks raise it long before the level. Tenfold, it strays about as much as a level in decibels.
        let fluctuation = graph.affine(fluctuation, 10.0, 0.0)?;
        let level = graph.named(EMBEDDING).reshape(level, &[-1])?;
        Ok((graph.concatenate(&[level, fluctuation], 0)?, Vec::new()))
    }
}

/// A plan that measures the features of each of its `channels`, and calls every window normal.
///
/// The channels that listen to a hum must share its frequency.
pub fn program(size: WindowSize, channels: &[&Features]) -> Result<Program, Error> {
    let mut stages = Vec::<Stage>::new();
    for stage in channels.iter().flat_map(|features| &features.stages) {
        if stages.iter().all(|known| known.name != stage.name) {
            stages.push(stage.clone());
        }
    }
    let mut graph = with_spectrogram(size, channels.len(), stages)?;
    let (mut embeddings, mut lines) = (Vec::new(), Vec::new());
    for (index, features) in (0..).zip(channels) {
        let own = |graph: &mut GraphBuilder, name: &str| {
            let stage = graph.named(name).stage(name)?;
            if channels.len() == 1 { Ok(stage) } else { graph.slice(stage, 0, [Some(index), Some(index + 1)], 1) }
        };
        let (embedding, own_lines) = features.add_to(&mut graph, own)?;
        embeddings.push(embedding);
        lines.extend(own_lines);
    }
    let widths: Vec<_> = embeddings.iter().map(|&embedding| graph.shape(embedding)[0]).collect();
    for (name, parts) in [(LINES, lines), (EMBEDDING, embeddings)].into_iter().filter(|(_, parts)| !parts.is_empty()) {
        let joined = if let [only] = parts[..] { only } else { graph.named(name).concatenate(&parts, 0)? };
        graph.output(name, joined)?;
    }

    let mut program = compile_graph(graph.finish(), &Options::default())?;
    program.labels = Labels::normal_and_abnormal();
    let classes = program.labels.names.len();
    program.outputs.push(Tensor { name: LOGITS.into(), shape: vec![classes], offset: program.arena_len });
    program.arena_len += classes;
    let baselines = widths.into_iter().map(|width| without_an_edge(width, &mut program.constants)).collect();
    program.screening = Screening::from_baselines(baselines);
    Ok(program)
}

/// The edges up to `high`, without a last band that would be too narrow to be of use.
fn pulse_edges(high: f64) -> Vec<f64> {
    let reached = PULSE_EDGES_HZ.array_windows().take_while(|[low, _]| high >= 1.15 * low);
    [PULSE_EDGES_HZ[0]].into_iter().chain(reached.map(|[_, top]| top.min(high))).collect()
}

fn lines(count: usize, envelope_of: Option<[f32; 2]>) -> impl Iterator<Item = Line> {
    (1..=count as u32).map(move |harmonic| Line {
        harmonic,
        envelope_of,
        spread_db: 0.0,
        floor_db: 0.0,
        usual_noise_db: 0.0,
    })
}

fn frame_length(WindowSize { rate, window }: WindowSize) -> usize {
    let usual = ((f64::from(rate) * FRAME.0) as usize).max(FRAME.1).next_power_of_two();
    usual.min(1 << (window / 4).ilog2())
}

/// The frequency, to a tenth of a hertz, that lies a `share` of the way up the mel scale to `high`.
fn mel_hz(share: f64, high: f64) -> f64 {
    (7_000.0 * (share * (high / 700.0).ln_1p()).exp_m1()).round() / 10.0
}

/// A builder for a front end that starts with the spectrogram that an alarm's picture shows.
fn with_spectrogram(size: WindowSize, channels: usize, stages: Vec<Stage>) -> Result<GraphBuilder, Error> {
    let length = frame_length(size);
    let frames = Stft { length, hop: length / 2, divisor: Divisor::Taper, ..Stft::default() };
    let picture = Spectrogram { first_bin: 1, last_bin: None, log: Some(Log { depth: Some(80.0), ..DECIBELS }) };
    let first = [Stage::new("frames", Op::Stft(frames)), Stage::new("spectrogram", Op::Spectrogram(picture))];
    let (WindowSize { rate, window }, stages) = (size, first.into_iter().chain(stages).collect());
    let spec = FrontEndSpec { rate, window, channels, level: Level::Mean, pre_emphasis: 0.0, stages };
    Ok(GraphBuilder::with_front_end(&spec)?)
}

/// A baseline within which every embedding of `width` values lies.
fn without_an_edge(width: usize, constants: &mut Constants) -> Baseline {
    let [centres, whitening] = [width, width * width].map(|len| constants.push(&vec![0.0; len]));
    Baseline { region: Region { centres, whitening }, bands: Vec::new(), hum: None }
}
