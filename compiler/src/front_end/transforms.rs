//! The stages that read the window, and those that read an STFT's spectra.

use std::f32::consts::LOG10_E;
use std::ops::{Range, RangeInclusive};

use corehum_engine::limits;
use corehum_engine::operators::cwt::Taps;
use corehum_engine::operators::logarithm::LogScale;
use corehum_engine::operators::stft::{Extension, Readout, Selection};
use corehum_engine::operators::{self, Logarithm, Operator, Peak, Samples};

use super::builder::Builder;
use super::matrices::triangles;
use super::series::Spacing;
use super::spec::{BinMeasure, Cwt, Divisor, FramePadding, Log, Mel, Spectrogram, Stft, Unit};
use super::wavelet::Integral;
use crate::error::{Error, ensure};

const SCALES: RangeInclusive<f64> = 1e-3..=1e6;

impl Builder {
    pub fn samples(&mut self, name: &str) -> Result<usize, Error> {
        let output = self.tensor(name, vec![1, self.front_end.window])?;
        self.listen_up_to(self.nyquist());
        self.step(Samples { output: self.operand(output), waveform: self.waveform }, &[output]);
        Ok(output)
    }

    pub fn stft(&mut self, stft: &Stft) -> Result<usize, Error> {
        let (window, &Stft { length, hop, .. }) = (self.front_end.window, stft);
        let fft = stft.fft.unwrap_or(length);
        limits::FFT.check(fft)?;
        ensure!((1..=fft).contains(&length), "`length` must be from 1 to `fft`, which is {fft}");
        ensure!((1..=window).contains(&hop), "`hop` must be from 1 to the window's {window} samples");
        let (extent, margin) = match stft.padding {
            FramePadding::None => (length, 0),
            FramePadding::Inside => (fft, 0),
            FramePadding::Zeros | FramePadding::Reflect => (fft, fft / 2),
        };
        let extension = if stft.padding == FramePadding::Reflect { Extension::Reflect } else { Extension::Zeros };
        let fits = extent <= window + 2 * margin && (extension == Extension::Zeros || margin < window);
        ensure!(fits, "a frame of {extent} samples does not fit in a window of {window}");

        let weights = stft.taper.weights(length, stft.symmetric);
        let divisor = match stft.divisor {
            Divisor::None => 1.0,
            Divisor::Fft => fft as f64,
            Divisor::Taper => weights.iter().map(|weight| weight * weight).sum(),
        };
        ensure!(divisor > 0.0, "the taper is zero throughout");
        self.count_constants(length)?;
        let weights: Vec<_> = weights.iter().map(|weight| (weight / divisor.sqrt()) as f32).collect();
        let operator = operators::Stft {
            readouts: Vec::new(),
            waveform: self.waveform,
            frames: (window + 2 * margin - extent) / hop + 1,
            start: ((extent - length) / 2) as i32 - margin as i32,
            hop,
            extension,
            taper: self.constants.push(&weights),
            fft,
            magnitude: stft.measure == BinMeasure::Magnitude,
        };
        Ok(self.step(operator, &[]))
    }

    pub fn spectrogram(&mut self, name: &str, stft: usize, spectrogram: &Spectrogram) -> Result<usize, Error> {
        let fft = self.spectra_of(stft).0.fft;
        let (first, last) = (spectrogram.first_bin, spectrogram.last_bin.unwrap_or(fft / 2));
        ensure!(first <= last && last <= fft / 2, "its bins must be in order, from 0 to {}", fft / 2);
        self.listen_up_to(last as f64 * f64::from(self.front_end.rate) / fft as f64);
        self.read_out(name, stft, Selection::Bins(first..last + 1), last + 1 - first, spectrogram.log)
    }

    pub fn mel(&mut self, name: &str, stft: usize, mel: &Mel) -> Result<usize, Error> {
        let (fft, nyquist) = (self.spectra_of(stft).0.fft, self.nyquist());
        let high = mel.high.unwrap_or(nyquist);
        let ordered = 0.0 <= mel.low && mel.low < high && high <= nyquist;
        ensure!(ordered, "`low` and `high` must be in order, from 0 to {nyquist} Hz");
        ensure!(mel.spacing != Spacing::Log || mel.low > 0.0, "`log` spacing needs a `low` above 0");
        limits::FILTERS.check(mel.bands)?;
        let edges = mel.spacing.series(mel.low, high, mel.bands + 2);
        let resolution = 2.0 * nyquist / fft as f64;
        let bands = self.matrix(triangles(&edges, resolution, fft / 2 + 1, mel.equal_area))?;
        self.listen_up_to(high);
        self.read_out(name, stft, Selection::Bands(bands), mel.bands, mel.log)
    }

    pub fn cwt(&mut self, name: &str, cwt: &Cwt) -> Result<usize, Error> {
        let window = self.front_end.window;
        ensure!(cwt.wavelet.is_usable(), "a wavelet's bandwidth and centre must be from 0.001 to 1000");
        // A scale times its frequency.
        let product = cwt.wavelet.centre() * f64::from(self.front_end.rate);
        let scales = match (&cwt.scales, &cwt.frequencies) {
            (Some(scales), None) => scales.values()?,
            (None, Some(frequencies)) => {
                let (frequencies, nyquist) = (frequencies.values()?, self.nyquist());
                let audible = frequencies.iter().all(|&hertz| hertz > 0.0 && hertz <= nyquist);
                ensure!(audible, "`frequencies` must be from above 0 to {nyquist} Hz, which is half the rate");
                frequencies.iter().map(|hertz| product / hertz).collect()
            }
            _ => return Err(Error::new("it needs either `scales` or `frequencies`")),
        };
        let (hop, pool) = (cwt.hop.unwrap_or(1), cwt.pool.unwrap_or([1, 1]));
        ensure!((1..=window).contains(&hop), "`hop` must be from 1 to the window's {window} samples");
        let pooled = !pool.contains(&0) && scales.len().is_multiple_of(pool[0]);
        ensure!(pooled, "`pool` must be positive, and its rows must divide the {} scales", scales.len());
        let output = self.tensor(name, vec![scales.len() / pool[0], operators::Cwt::width(window, hop, pool[1])])?;

        let tabulated = cwt.pywavelets.is_none_or(|options| (4..=20).contains(&options.precision));
        ensure!(tabulated, "`precision` must be from 4 to 20");
        let integral = cwt.pywavelets.map(|options| Integral::new(cwt.wavelet, options));
        let (mut lags, mut taps, limit) = (Vec::new(), Vec::new(), window as i64 - 1);
        // Further taps never meet a sample.
        let reached = |support: Range<i64>| support.start.max(-limit) as i32..support.end.min(limit + 1) as i32;
        for &scale in &scales {
            let (least, most) = SCALES.into_inner();
            ensure!(SCALES.contains(&scale), "a scale is {scale}, and must be from {least} to {most}");
            self.listen_up_to(product / scale);
            let Some(integral) = &integral else {
                lags.push(reached(cwt.wavelet.support(scale)));
                continue;
            };
            let (support, tap) =
                integral.filter(scale).ok_or_else(|| Error::new(format_args!("scale {scale} is too small")))?;
            let support = reached(support);
            self.count_constants(2 * support.len())?;
            taps.extend(support.clone().flat_map(|lag| tap(lag.into()).map(|part| part as f32)));
            lags.push(support);
        }
        let taps = match integral {
            Some(_) => Taps::Listed(self.constants.push(&taps)),
            None => Taps::Scaled { wavelet: cwt.wavelet.formula(), scales },
        };
        let (waveform, measure) = (self.waveform, cwt.measure);
        self.step(operators::Cwt { output: self.operand(output), waveform, hop, measure, pool, lags, taps }, &[output]);
        self.take_logarithm(output, cwt.log)?;
        Ok(output)
    }

    /// Rewrites a stage on the scale `log`, if there is one.
    pub fn take_logarithm(&mut self, tensor: usize, log: Option<Log>) -> Result<(), Error> {
        if let Some(log) = log {
            self.step(Logarithm { values: self.operand(tensor), scale: log.pointwise()? }, &[tensor]);
            self.measure_against_peak(tensor, log);
        }
        Ok(())
    }

    /// An STFT's operator, and the stages that it writes.
    fn spectra_of(&mut self, stft: usize) -> (&mut operators::Stft, &mut Vec<usize>) {
        match &mut self.operators[stft] {
            (Operator::Stft(operator), stages) => (operator, stages),
            _ => unreachable!("only an STFT has spectra"),
        }
    }

    pub fn read_out(
        &mut self,
        name: &str,
        stft: usize,
        selection: Selection,
        width: usize,
        log: Option<Log>,
    ) -> Result<usize, Error> {
        let frames = self.spectra_of(stft).0.frames;
        let output = self.tensor(name, vec![1, frames, width])?;
        let readout = Readout { output: self.operand(output), selection, scale: log.map(Log::pointwise).transpose()? };
        let (operator, stages) = self.spectra_of(stft);
        operator.readouts.push(readout);
        stages.push(output);
        self.measure_against_peak(output, log.unwrap_or_default());
        Ok(output)
    }

    fn measure_against_peak(&mut self, tensor: usize, Log { depth, relative, .. }: Log) {
        if depth.is_some() || relative {
            self.step(Peak { values: self.operand(tensor), depth, relative }, &[tensor]);
        }
    }
}

impl Log {
    fn pointwise(self) -> Result<LogScale, Error> {
        let Self { offset, floor, .. } = self;
        let usable =
            [offset, floor, self.depth.unwrap_or(0.0)].iter().all(|value| (0.0..f32::INFINITY).contains(value));
        ensure!(usable, "`offset`, `floor` and `depth` must be finite and not negative");
        ensure!(offset.max(floor).is_normal(), "`log` needs a positive `offset` or `floor`, or silence is infinite");
        let scale = match self.unit {
            Unit::Ln => 1.0,
            Unit::Log10 => LOG10_E,
            Unit::PowerDb => 10.0 * LOG10_E,
            Unit::AmplitudeDb => 20.0 * LOG10_E,
        };
        Ok(LogScale { offset, floor: floor.max(f32::MIN_POSITIVE), scale })
    }
}
