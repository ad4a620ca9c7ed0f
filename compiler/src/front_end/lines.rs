//! The stages that take a fine spectrum, and those that measure the lines of the mains in one.

use corehum_engine::limits;
use corehum_engine::operators::stft::Selection;
use corehum_engine::operators::{self, ALIGNMENT, MixColumns};

use super::builder::Builder;
use super::matrices::Row;
use super::series::Series;
use super::spec::{BetweenHarmonics, Divisor, EnvelopeSpectrum, Harmonics, Periodogram, Stft};
use super::taper::Taper;
use crate::error::{Error, ensure};

/// An envelope is sampled about this often by default, in hertz.
const ENVELOPE_RATE: f64 = 1_000.0;
/// The hops that each of an envelope's frames spans.
const ENVELOPE_OVERLAP: usize = 4;
/// A line reaches this many cells to each side, and further by this share of its frequency as the mains drifts.
const LINE_CELLS: f64 = 6.0;
const LINE_DRIFT: f64 = 0.004;

/// A stage whose rows are spectra.
#[derive(Clone, Copy)]
pub(super) struct FineSpectrum {
    pub tensor: usize,
    bin_hz: f64,
    /// The inverse of a frame's duration.
    cell_hz: f64,
    magnitude: bool,
}

impl Builder {
    pub fn periodogram(&mut self, name: &str, Periodogram { length }: Periodogram) -> Result<FineSpectrum, Error> {
        let samples = self.samples(&format!("{name}.samples"))?;
        self.fine_spectrum(name, samples, 1, length, false)
    }

    pub fn envelope_spectrum(&mut self, name: &str, spec: &EnvelopeSpectrum) -> Result<FineSpectrum, Error> {
        let (rate, edges) = (2.0 * self.nyquist(), self.band_edges(&spec.edges)?);
        let hop = spec.hop.unwrap_or(((rate / ENVELOPE_RATE).round() as usize).max(1));
        let length = hop.saturating_mul(ENVELOPE_OVERLAP);
        let stft = self.stft(&Stft { length, hop, divisor: Divisor::Taper, ..Stft::default() })?;
        // Each bin stands for its mirror image too, so a band's sum is its mean square.
        let bands = band_rows(&edges, rate / length as f64, |_| 2.0 / length as f64)?;
        let (count, matrix) = (bands.len(), self.matrix(bands.into_iter())?);
        self.listen_up_to(edges[count]);
        let frames = self.read_out(&format!("{name}.frames"), stft, Selection::Bands(matrix), count, None)?;
        let envelopes = self.transpose(&format!("{name}.envelopes"), frames)?;
        // The power of a power would leave the range of a float long before the samples do.
        self.fine_spectrum(name, envelopes, hop, spec.length, true)
    }

    pub fn harmonics(
        &mut self,
        name: &str,
        input: FineSpectrum,
        Harmonics { mains, count }: Harmonics,
    ) -> Result<usize, Error> {
        let FineSpectrum { tensor, bin_hz, cell_hz, magnitude } = input;
        let ([spectra, bins], fewest) = (self.plane(tensor), f64::from(operators::Harmonics::FEWEST_CELLS));
        let (least, most) = (fewest * cell_hz, bins as f64 * bin_hz);
        ensure!(
            (least..most).contains(&mains),
            "`mains` must be from {least} Hz, which longer frames lower, to {most} Hz"
        );
        limits::FILTERS.check(count)?;
        let output = self.tensor(name, vec![spectra * count, 2])?;
        let (spacing, cell) = ((mains / bin_hz) as f32, (cell_hz / bin_hz) as f32);
        let (operand, input) = (self.operand(output), self.operand(tensor));
        let operator = operators::Harmonics { output: operand, input, spacing, cell, count, magnitude };
        ensure!(operator.bins() <= bins, "{count} harmonics and the noise beside them do not fit below {most:.0} Hz");
        self.step(operator, &[output, tensor]);
        Ok(output)
    }

    pub fn between_harmonics(
        &mut self,
        name: &str,
        input: FineSpectrum,
        spec: &BetweenHarmonics,
    ) -> Result<usize, Error> {
        let (&BetweenHarmonics { mains, count, log, .. }, edges) = (spec, self.band_edges(&spec.edges)?);
        let [spectra, bins] = self.plane(input.tensor);
        let top = (bins - 1) as f64 * input.bin_hz;
        ensure!(mains > 0.0 && mains.is_finite(), "`mains` must be a positive number of hertz");
        ensure!(edges.iter().all(|&edge| edge <= top * (1.0 + 1e-9)), "its input ends at {top} Hz");
        let is_between = |hertz: f64| {
            let line = (hertz / mains).round().clamp(1.0, count.max(1) as f64) * mains;
            (hertz - line).abs() > (LINE_CELLS * input.cell_hz + LINE_DRIFT * line).min(0.4 * mains)
        };
        let mut bands = band_rows(&edges, input.bin_hz, |hertz| f64::from(is_between(hertz)))?;
        for (_, weights) in &mut bands {
            let total: f64 = weights.iter().sum();
            weights.iter_mut().for_each(|weight| *weight /= total);
        }
        let (shape, matrix) = (vec![spectra, bands.len()], self.matrix(bands.into_iter())?);
        let output = self.derive(name, input.tensor, shape, |output, input| MixColumns { output, input, matrix })?;
        self.take_logarithm(output, log)?;
        Ok(output)
    }

    /// The spectra of the rows of `series`, which has a column every `hop` samples. `length` counts samples.
    fn fine_spectrum(
        &mut self,
        name: &str,
        series: usize,
        hop: usize,
        length: Option<usize>,
        magnitude: bool,
    ) -> Result<FineSpectrum, Error> {
        let (window, rate, [rows, columns]) = (self.front_end.window, self.front_end.rate, self.plane(series));
        let length = length.unwrap_or(window.min(rate as usize));
        ensure!(
            (2 * hop..=window).contains(&length),
            "`length` must be from {} to the window's {window} samples",
            2 * hop
        );
        let frame = (length / hop).min(columns);
        // Two bins to a cell let the top of a line be read between them.
        let fft = (2 * frame).next_power_of_two().max(ALIGNMENT);
        limits::FFT.check(fft)?;
        self.count_constants(frame)?;
        let weights = Taper::Hann.weights(frame, false);
        // A tone's bin then holds its mean square.
        let scale = 2_f64.sqrt() / weights.iter().sum::<f64>();
        let taper = self.constants.push(&weights.iter().map(|weight| (weight * scale) as f32).collect::<Vec<_>>());
        let operator = |output, input| operators::Periodogram { output, input, taper, fft, magnitude };
        let tensor = self.derive(name, series, vec![rows, fft / 2 + 1], operator)?;
        let own_rate = f64::from(rate) / hop as f64;
        Ok(FineSpectrum { tensor, bin_hz: own_rate / fft as f64, cell_hz: own_rate / frame as f64, magnitude })
    }

    fn band_edges(&self, edges: &Series) -> Result<Vec<f64>, Error> {
        let (edges, nyquist) = (edges.values()?, self.nyquist());
        let rising = edges.is_sorted_by(|a, b| a < b) && edges.iter().all(|edge| (0.0..=nyquist).contains(edge));
        ensure!(rising && edges.len() >= 2, "`edges` must be two or more rising frequencies, from 0 to {nyquist} Hz");
        Ok(edges)
    }
}

/// For each band, the `weight` of the bins above its lower edge and up to its upper one.
fn band_rows(edges: &[f64], bin_hz: f64, weight: impl Fn(f64) -> f64) -> Result<Vec<Row>, Error> {
    let row = |&[low, high]: &[f64; 2]| {
        let [first, end] = [low, high].map(|edge| (edge / bin_hz + 1e-9) as usize + 1);
        let weights: Vec<_> = (first..end).map(|bin| weight(bin as f64 * bin_hz)).collect();
        ensure!(
            weights.iter().any(|&weight| weight > 0.0),
            "the band from {low} to {high} Hz is too narrow to hold a bin"
        );
        Ok((first, weights))
    };
    edges.array_windows().map(row).collect()
}
