//! A front end as users state it, in a description's `[front_end]` table or in code.

use corehum_engine::operators::Level;
use corehum_engine::operators::colour::Shading;
use corehum_engine::operators::cwt::Measure;
use corehum_files::toml_text::{Mistake, Table};
use serde::Deserialize;

use super::colours::Colours;
use super::series::{Series, Spacing};
use super::taper::Taper;
use super::wavelet::{PyWavelets, Wavelet};

/// A front end.
#[derive(Clone, Debug)]
pub struct FrontEndSpec {
    /// Samples in a second.
    pub rate: u32,
    /// Samples of each channel in a window.
    pub window: usize,
    /// Channels in a window. Every stage is computed for each, and holds them along its first axis.
    pub channels: usize,
    /// How each window's level is removed.
    pub level: Level,
    /// How much of the sample before is then subtracted from each sample.
    pub pre_emphasis: f32,
    /// The stages, in order.
    pub stages: Vec<Stage>,
}

/// One stage of a front end.
#[derive(Clone, Debug)]
pub struct Stage {
    /// How other stages and the network refer to it.
    pub name: String,
    /// The stage that it reads, if that is neither the window nor the stage before.
    pub input: Option<String>,
    /// What it computes.
    pub op: Op,
}

impl FrontEndSpec {
    pub(crate) fn read(mut table: Table<'_>) -> Result<Self, Mistake> {
        let (rate, window, level) = (table.take("rate")?, table.take("window")?, table.take("level")?);
        let (pre_emphasis, stages) = (table.take("pre_emphasis")?, table.take_tables("stages")?);
        let channels = table.take("channels")?.unwrap_or(1);
        // A mistyped key says more than the missing one that it was meant as.
        table.expect_no_more()?;
        Ok(Self {
            rate: rate.map_or_else(|| table.require("rate"), Ok)?,
            window: window.map_or_else(|| table.require("window"), Ok)?,
            channels,
            level: level.unwrap_or_default(),
            pre_emphasis: pre_emphasis.unwrap_or_default(),
            stages: stages.into_iter().map(Stage::read).collect::<Result<_, _>>()?,
        })
    }
}

impl Stage {
    /// A stage that reads the window or the stage before it.
    pub fn new(name: &str, op: Op) -> Self {
        Self { name: name.to_owned(), input: None, op }
    }

    /// The same stage, reading the one called `input`.
    #[must_use]
    pub fn reading(self, input: &str) -> Self {
        Self { input: Some(input.to_owned()), ..self }
    }

    fn read(mut table: Table<'_>) -> Result<Self, Mistake> {
        let op: String = table.require("op")?;
        let (name, input) = (table.take("name")?, table.take("input")?);
        Ok(Self { op: table.finish_as(&op)?, name: name.unwrap_or(op), input })
    }
}

/// What a stage computes. Rows and columns are a tensor's last two axes.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Op {
    /// The window itself.
    Samples {},
    /// The spectra that a spectrogram or a mel bank reads. They are not a tensor.
    Stft(Stft),
    /// Bins of an STFT, with a row for each frame.
    Spectrogram(Spectrogram),
    /// Triangular bands of an STFT, with a row for each frame.
    Mel(Mel),
    /// A wavelet transform of the window, with a row for each scale.
    Cwt(Cwt),
    /// A fine power spectrum of the window, in one row.
    Periodogram(Periodogram),
    /// The magnitude spectrum of the envelope of each of some bands, with a row for each band.
    EnvelopeSpectrum(EnvelopeSpectrum),
    /// A row for each multiple of the mains in each row of one of those two: its level and the noise's, in decibels.
    Harmonics(Harmonics),
    /// The bands of one of those two, without the multiples of the mains.
    BetweenHarmonics(BetweenHarmonics),
    /// The DCT-II of each row.
    Dct(Dct),
    /// The derivative from row to row.
    Delta(Delta),
    /// Each row, followed by its Δ and its ratio feature.
    Dynamics {},
    /// Some of the columns.
    Pick {
        /// Their indices.
        columns: Vec<usize>,
    },
    /// A colour for each value.
    Image(Image),
    /// Pillow's bilinear resize, which antialiases.
    Resize {
        /// Rows and columns.
        size: [usize; 2],
    },
    /// Rows and columns change places.
    Transpose {},
    /// The rows in reverse order.
    Flip {},
}

/// A short-time Fourier transform.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stft {
    /// Samples in a frame.
    pub length: usize,
    /// Samples from one frame to the next.
    pub hop: usize,
    /// The size of the transform, which is `length` by default.
    pub fft: Option<usize>,
    /// The weights that a frame is multiplied by.
    #[serde(default)]
    pub taper: Taper,
    /// Whether the taper is NumPy's, rather than the periodic one of librosa and PyTorch.
    #[serde(default)]
    pub symmetric: bool,
    /// Where the frames lie.
    #[serde(default)]
    pub padding: FramePadding,
    /// What each bin holds.
    #[serde(default)]
    pub measure: BinMeasure,
    /// What the power is divided by.
    #[serde(default)]
    pub divisor: Divisor,
}

/// Where an STFT's frames lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FramePadding {
    /// The first starts at sample 0.
    #[default]
    None,
    /// The first is centred on sample 0, with zeros beyond the window.
    Zeros,
    /// The first is centred on sample 0, with a mirror image beyond the window.
    Reflect,
    /// Each is centred in `fft` samples, the first of which start at sample 0.
    Inside,
}

/// What each bin of an STFT holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BinMeasure {
    /// The square of its magnitude.
    #[default]
    Power,
    /// Its magnitude.
    Magnitude,
}

/// What an STFT's power is divided by.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Divisor {
    /// Nothing.
    #[default]
    None,
    /// The size of the transform.
    Fft,
    /// The sum of the taper's squares.
    Taper,
}

/// A run of an STFT's bins.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spectrogram {
    /// The first.
    #[serde(default)]
    pub first_bin: usize,
    /// The last, which is `fft / 2` by default.
    pub last_bin: Option<usize>,
    /// Its scale, unless that is linear.
    pub log: Option<Log>,
}

/// A bank of triangular bands.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mel {
    /// How many there are.
    pub bands: usize,
    /// The lowest edge, in hertz.
    #[serde(default)]
    pub low: f64,
    /// The highest edge, which is half the rate by default.
    pub high: Option<f64>,
    /// The scale on which the edges are even.
    #[serde(default)]
    pub spacing: Spacing,
    /// Whether each triangle has an area of 1 in hertz, rather than a peak of 1.
    #[serde(default)]
    pub equal_area: bool,
    /// Its scale, unless that is linear.
    pub log: Option<Log>,
}

/// A continuous wavelet transform. It takes either `scales` or `frequencies`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cwt {
    /// The wavelet.
    pub wavelet: Wavelet,
    /// The scale of each row, in samples.
    pub scales: Option<Series>,
    /// The frequency of each row, in hertz.
    pub frequencies: Option<Series>,
    /// Samples from one column to the next, which is 1 by default.
    pub hop: Option<usize>,
    /// What is kept of each coefficient.
    #[serde(default)]
    pub measure: Measure,
    /// The rows and columns of the blocks whose mean is one value.
    pub pool: Option<[usize; 2]>,
    /// Reproduces `pywt.cwt`, rather than the exact transform.
    pub pywavelets: Option<PyWavelets>,
    /// Its scale after pooling, unless that is linear.
    pub log: Option<Log>,
}

/// `log(max(x + offset, floor))`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    /// Added first.
    pub offset: f32,
    /// The least argument. This or the offset must be positive.
    pub floor: f32,
    /// The base and the factor.
    pub unit: Unit,
    /// Values further than this below the window's largest are raised to that level.
    pub depth: Option<f32>,
    /// Whether the window's largest value is subtracted.
    pub relative: bool,
}

/// The unit of a logarithm.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// The natural logarithm.
    #[default]
    Ln,
    /// The logarithm to base 10.
    Log10,
    /// Ten times that.
    PowerDb,
    /// Twenty times that.
    AmplitudeDb,
}

/// Some coefficients of a DCT-II.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dct {
    /// How many.
    pub count: usize,
    /// The first.
    #[serde(default)]
    pub first: usize,
    /// Whether they are scaled to keep the energy, rather than bare sums of cosines.
    #[serde(default)]
    pub orthonormal: bool,
    /// librosa's lifter, or 0 for none.
    #[serde(default)]
    pub lifter: f64,
}

/// The derivative of a least-squares fit.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delta {
    /// Rows in the fit.
    pub width: usize,
    /// 1, which is the default, or 2.
    pub order: Option<u8>,
    /// What is done near the first and last rows.
    #[serde(default)]
    pub edges: Edges,
}

/// How a derivative is taken near the first and last rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edges {
    /// The end rows are repeated.
    #[default]
    Repeat,
    /// The nearest whole fit is used.
    Fit,
}

/// A colour map.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Image {
    /// The table.
    pub colours: Colours,
    /// 3, which is the default, or 1 for grey.
    pub channels: Option<usize>,
    /// The values at the ends of the table. By default they are the window's own minimum and maximum.
    pub range: Option<[f32; 2]>,
    /// How a value picks its colour, which is smoothly by default.
    pub shading: Option<Shading>,
    /// The rows and columns of a plot onto which the values are interpolated first.
    pub canvas: Option<[usize; 2]>,
}

/// The mean power spectrum of Hann frames.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Periodogram {
    /// Samples in a frame. The default is a second, or the window if that is shorter.
    pub length: Option<usize>,
}

/// The spectrum of the power in each of some bands, as it changes with time.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EnvelopeSpectrum {
    /// The edges of the bands, in hertz.
    pub edges: Series,
    /// Samples from one value of an envelope to the next. The default is about a millisecond.
    pub hop: Option<usize>,
    /// As a [`Periodogram`]'s, in samples of the window.
    pub length: Option<usize>,
}

/// The multiples of the mains frequency in a spectrum.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Harmonics {
    /// The nominal frequency in hertz. The true one may be 1% off.
    pub mains: f64,
    /// How many, from the mains frequency itself on.
    pub count: usize,
}

/// The mean of a spectrum over bands, without the multiples of the mains frequency.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BetweenHarmonics {
    /// The nominal frequency in hertz.
    pub mains: f64,
    /// How many harmonics are left out.
    pub count: usize,
    /// The edges of the bands, in hertz.
    pub edges: Series,
    /// The scale, unless that is linear.
    pub log: Option<Log>,
}
