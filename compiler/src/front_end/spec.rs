//! The `[front_end]` table as users write it. `docs/front-end.md` explains each key.

use corehum_engine::front_end::{Level, Measure, Shading};
use serde::Deserialize;

use super::colours::Colours;
use super::series::{Series, Spacing};
use super::taper::Taper;
use super::wavelet::Wavelet;

/// The `[front_end]` table of a model description.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrontEndSpec {
    pub(super) rate: u32,
    pub(super) window: usize,
    #[serde(default)]
    pub(super) level: Level,
    #[serde(default)]
    pub(super) pre_emphasis: f32,
    pub(super) stages: Vec<Stage>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Stage {
    pub name: Option<String>,
    pub input: Option<String>,
    /// Takes every other key, and refuses those that it does not know.
    #[serde(flatten)]
    pub op: Op,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Op {
    Samples {},
    Stft(Stft),
    Spectrogram(Spectrogram),
    Mel(Mel),
    Cwt(Cwt),
    Dct(Dct),
    Delta(Delta),
    Dynamics {},
    Pick { columns: Vec<usize> },
    Image(Image),
    Resize { size: [usize; 2] },
    Transpose {},
    Flip {},
}

impl Op {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Samples {} => "samples",
            Self::Stft(_) => "stft",
            Self::Spectrogram(_) => "spectrogram",
            Self::Mel(_) => "mel",
            Self::Cwt(_) => "cwt",
            Self::Dct(_) => "dct",
            Self::Delta(_) => "delta",
            Self::Dynamics {} => "dynamics",
            Self::Pick { .. } => "pick",
            Self::Image(_) => "image",
            Self::Resize { .. } => "resize",
            Self::Transpose {} => "transpose",
            Self::Flip {} => "flip",
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stft {
    pub length: usize,
    pub hop: usize,
    pub fft: Option<usize>,
    #[serde(default)]
    pub taper: Taper,
    #[serde(default)]
    pub symmetric: bool,
    #[serde(default)]
    pub padding: FramePadding,
    #[serde(default)]
    pub measure: BinMeasure,
    #[serde(default)]
    pub divisor: Divisor,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FramePadding {
    #[default]
    None,
    Zeros,
    Reflect,
    Inside,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum BinMeasure {
    #[default]
    Power,
    Magnitude,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Divisor {
    #[default]
    None,
    Fft,
    Taper,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Spectrogram {
    #[serde(default)]
    pub first_bin: usize,
    pub last_bin: Option<usize>,
    pub log: Option<Log>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Mel {
    pub bands: usize,
    #[serde(default)]
    pub low: f64,
    pub high: Option<f64>,
    #[serde(default)]
    pub spacing: Spacing,
    #[serde(default)]
    pub equal_area: bool,
    pub log: Option<Log>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cwt {
    pub wavelet: Wavelet,
    pub scales: Option<Series>,
    pub frequencies: Option<Series>,
    pub hop: Option<usize>,
    #[serde(default)]
    pub measure: Measure,
    pub pool: Option<[usize; 2]>,
    pub pywavelets: Option<PyWavelets>,
    pub log: Option<Log>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PyWavelets {
    pub precision: u32,
    #[serde(default)]
    pub float32: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Log {
    pub offset: f32,
    pub floor: f32,
    pub unit: Unit,
    pub depth: Option<f32>,
    pub relative: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Unit {
    #[default]
    Ln,
    Log10,
    PowerDb,
    AmplitudeDb,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Dct {
    pub count: usize,
    #[serde(default)]
    pub first: usize,
    #[serde(default)]
    pub orthonormal: bool,
    #[serde(default)]
    pub lifter: f64,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Delta {
    pub width: usize,
    pub order: Option<u8>,
    #[serde(default)]
    pub edges: Edges,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Edges {
    #[default]
    Repeat,
    Fit,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Image {
    pub colours: Colours,
    pub channels: Option<usize>,
    pub range: Option<[f32; 2]>,
    pub shading: Option<Shading>,
    pub canvas: Option<[usize; 2]>,
}
