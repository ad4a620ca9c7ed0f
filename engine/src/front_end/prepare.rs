//! Verifying a front end and preparing its kernels. Every cost is checked against its limit before it is incurred.

use std::borrow::Cow;
use std::ops::Range;

use corehum_kernels::ALIGNMENT;
use corehum_kernels::signal::{self, BandMatrix, ColourMap, Cwt, Filter, Stft, Taps, Wavelet};

use super::pipeline::{Derivation, Ends, Kernel, Pipeline, Planes};
use super::{COLOURS, CwtShape, Framing, FrontEnd, Logarithm, Matrix, Operation, Readout, Selection, Span, Step};
use crate::format::{Constant, Constants};
use crate::{Error, Isa, LayerSummary, limits};

/// Operations that a pass over one value counts as.
const PASS: usize = 16;

impl Pipeline {
    pub fn new(front_end: &FrontEnd, constants: &Constants, isa: Isa) -> Result<Self, Error> {
        let &FrontEnd { rate, window, highest_frequency, conditioning, .. } = front_end;
        super::STEPS.check(front_end.steps.len())?;
        super::WINDOW.check(window)?;
        Error::require(rate > 0 && window > 0, "the front end's rate or window is zero")?;
        let audible = (0.0..=rate as f32 / 2.0).contains(&highest_frequency);
        Error::require(audible, "the front end's band reaches past half its rate")?;
        Error::require(conditioning.pre_emphasis.is_finite(), "the pre-emphasis is not finite")?;

        let mut preparer = Preparer {
            front_end,
            constants,
            isa,
            written: vec![false; front_end.tensors.len()],
            summary: LayerSummary::default(),
            work: 0,
            table_floats: 0,
            scratch_len: 0,
        };
        let (mut kernels, mut summaries) = (Vec::new(), Vec::new());
        for step in &front_end.steps {
            let (name, kernel) = preparer.step(step)?;
            let summary = std::mem::take(&mut preparer.summary);
            summaries.push(LayerSummary { kernel: name.into(), front_end: true, calls: 1, ..summary });
            kernels.push(kernel);
        }
        Error::require(preparer.written.iter().all(|&written| written), "no step computes a stage of the front end")?;
        Ok(Self { isa, conditioning, kernels, summaries, scratch_len: preparer.scratch_len })
    }
}

struct Preparer<'a> {
    front_end: &'a FrontEnd,
    constants: &'a Constants,
    isa: Isa,
    written: Vec<bool>,
    /// Of the step in hand.
    summary: LayerSummary,
    work: u64,
    table_floats: u64,
    scratch_len: usize,
}

impl<'a> Preparer<'a> {
    fn step(&mut self, step: &Step) -> Result<(&'static str, Kernel), Error> {
        Ok(match *step {
            Step::Samples(output) => {
                ("samples", Kernel::Samples(self.write(output, [1, 1, self.front_end.window])?.range))
            }
            Step::Stft { framing, taper, ref readouts } => ("stft", Kernel::Stft(self.stft(framing, taper, readouts)?)),
            Step::Cwt { shape, ref lags, taps, ref wavelet, output } => {
                super::FILTERS.check(lags.len())?;
                let taps = self.table(taps)?;
                let filters = match wavelet {
                    Some((wavelet, scales)) => scaled_filters(lags, wavelet, scales),
                    None => listed_filters(lags, &taps),
                };
                ("cwt", self.cwt(shape, &filters?, output)?)
            }
            Step::Logarithm(tensor, logarithm) => {
                ("log", Kernel::Logarithm(verified(logarithm)?, self.rewrite(tensor)?))
            }
            Step::Peak(tensor, peak) => {
                let usable = peak.depth.is_none_or(|depth| depth >= 0.0 && depth.is_finite());
                Error::require(usable, "a depth is negative or not finite")?;
                ("peak", Kernel::Peak(peak, self.rewrite(tensor)?))
            }
            Step::Derive { input, output, ref operation } => self.derive(input, output, operation)?,
        })
    }

    fn stft(&mut self, framing: Framing, taper: Constant, readouts: &[Readout]) -> Result<Stft, Error> {
        let window = self.front_end.window;
        super::FFT.check(framing.fft)?;
        super::STEPS.check(readouts.len())?;
        let starts = -(framing.fft as i64)..window as i64;
        let last = framing.frames.saturating_sub(1).saturating_mul(framing.hop);
        let placed = starts.contains(&framing.start.into()) && (1..=window).contains(&framing.hop) && last <= window;
        Error::require(placed && framing.frames > 0, "the frames lie outside the window")?;
        Error::require((1..=framing.fft).contains(&taper.len), "a frame is empty or longer than its FFT")?;
        self.reserve(ALIGNMENT * (framing.hop + framing.fft))?;
        self.spend(framing.work().saturating_add(window as u64), 8 * framing.fft as u64)?;
        self.summary.multiply_adds += (framing.frames as u64) * (framing.fft as u64) * u64::from(framing.fft.ilog2());

        let mut prepared = Vec::new();
        for readout in readouts {
            let (width, selection) = match &readout.selection {
                Selection::Bins(bins) => {
                    Error::require(bins.end <= framing.bins(), "a spectrogram has bins that its FFT lacks")?;
                    (bins.len(), signal::Selection::Bins(bins.clone()))
                }
                Selection::Bands(bands) => {
                    super::FILTERS.check(bands.runs.len())?;
                    (bands.runs.len(), signal::Selection::Bands(self.matrix(bands, framing.bins(), framing.frames)?))
                }
            };
            let offset = self.write(readout.output, [1, framing.frames, width])?.range.start;
            prepared.push(signal::Readout {
                selection,
                logarithm: readout.logarithm.map(verified).transpose()?,
                offset,
            });
        }
        let stft = Stft::new(self.isa, framing, &self.table(taper)?, prepared);
        self.scratch_len = self.scratch_len.max(stft.scratch_len());
        Ok(stft)
    }

    fn cwt(&mut self, shape: CwtShape, filters: &[Filter], output: usize) -> Result<Kernel, Error> {
        let window = self.front_end.window;
        Error::require((1..=window).contains(&shape.hop), "the hop is zero or longer than the window")?;
        let pooled = !shape.pool.contains(&0) && filters.len().is_multiple_of(shape.pool[0]);
        Error::require(pooled, "the filters do not fill the pooled rows")?;
        let output = self.write(output, [1, filters.len() / shape.pool[0], shape.width(window)])?;
        Error::require(filters.iter().all(|filter| filter.reach() < window), "a filter reaches past the window")?;

        self.reserve(shape.most_scratch(window, filters))?;
        let [work, floats] = shape.cost(window, filters);
        self.spend(work, floats)?;
        let taps: u64 = filters.iter().map(|filter| filter.lags.len() as u64).sum();
        self.summary.multiply_adds += 2 * taps * (output.columns * shape.pool[1]) as u64;
        let cwt = Cwt::new(self.isa, shape, window, filters);
        self.scratch_len = self.scratch_len.max(cwt.scratch_len());
        Ok(Kernel::Cwt(cwt, output.range))
    }

    fn derive(&mut self, input: usize, output: usize, operation: &Operation) -> Result<(&'static str, Kernel), Error> {
        let input = self.read(input)?;
        let Planes { count, rows, columns, .. } = input;
        let (name, shape, operation) = match *operation {
            Operation::MixColumns(ref matrix) => {
                let matrix = self.matrix(matrix, columns, count * rows)?;
                self.scratch_len = self.scratch_len.max(self.reserve(matrix.scratch_len())?);
                ("mix columns", [count, rows, matrix.outputs()], Derivation::MixColumns(matrix))
            }
            Operation::MixRows(ref matrix) => {
                let matrix = self.matrix(matrix, rows, count * columns.next_multiple_of(ALIGNMENT))?;
                ("mix rows", [count, matrix.outputs(), columns], Derivation::MixRows(matrix))
            }
            Operation::Transpose => ("transpose", [count, columns, rows], Derivation::Transpose),
            Operation::Dynamics => ("dynamics", [count, rows, 3 * columns], Derivation::Dynamics),
            Operation::Colour { table, shading, span } => {
                let channels = table.len / COLOURS;
                let usable = count == 1 && [COLOURS, 3 * COLOURS].contains(&table.len);
                Error::require(usable, "a colour map needs one plane and a table of one or three channels")?;
                let ends = match span {
                    Span::Fixed(ends) => Ends::Fixed(ends),
                    Span::Of(tensor) => Ends::Of(self.read(tensor)?.range),
                };
                (
                    "colour",
                    [channels, rows, columns],
                    Derivation::Colour(ColourMap::new(&self.table(table)?, shading), ends),
                )
            }
        };
        Ok((name, Kernel::Derive { input, output: self.write(output, shape)?, operation }))
    }

    /// A matrix that is applied to `inputs` values at a time, `uses` times.
    fn matrix(&mut self, matrix: &Matrix, inputs: usize, uses: usize) -> Result<BandMatrix, Error> {
        let each = (matrix.weights.len as u64).saturating_add(matrix.runs.len() as u64);
        self.spend(each.saturating_mul(uses.next_multiple_of(ALIGNMENT) as u64), 0)?;
        self.summary.multiply_adds += matrix.weights.len as u64 * uses as u64;
        let prepared = BandMatrix::new(inputs, &matrix.runs, &self.table(matrix.weights)?);
        prepared.ok_or_else(|| Error::Invalid("a matrix's runs do not match its input or its weights".into()))
    }

    fn table(&mut self, constant: Constant) -> Result<Cow<'a, [f32]>, Error> {
        self.spend(0, constant.len as u64)?;
        self.summary.weight_bytes += constant.bytes();
        self.constants.floats(constant)
    }

    fn read(&mut self, tensor: usize) -> Result<Planes, Error> {
        Error::require(self.written.get(tensor) == Some(&true), "a step reads a stage that is not yet computed")?;
        let tensor = &self.front_end.tensors[tensor];
        let mut axes = tensor.shape.iter().rev().copied();
        let (columns, rows) = (axes.next().unwrap_or(1), axes.next().unwrap_or(1));
        self.spend(PASS as u64 * tensor.size() as u64, 0)?;
        Ok(Planes { range: tensor.range(), count: axes.product(), rows, columns })
    }

    fn rewrite(&mut self, tensor: usize) -> Result<Range<usize>, Error> {
        let planes = self.read(tensor)?;
        self.summary.name.clone_from(&self.front_end.tensors[tensor].name);
        Ok(planes.range)
    }

    fn write(&mut self, tensor: usize, shape: [usize; 3]) -> Result<Planes, Error> {
        Error::require(self.written.get(tensor) == Some(&false), "a step writes a stage that is unknown or taken")?;
        self.written[tensor] = true;
        let (planes, name) = (self.read(tensor)?, &self.front_end.tensors[tensor].name);
        let matches = shape == [planes.count, planes.rows, planes.columns];
        Error::require(matches, format_args!("stage `{name}` should have the shape {shape:?}"))?;
        if self.summary.name.is_empty() {
            self.summary.name.clone_from(name);
        } else {
            self.summary.fused.push(name.clone());
        }
        Ok(planes)
    }

    fn spend(&mut self, work: u64, table_floats: u64) -> Result<(), Error> {
        self.work = self.work.saturating_add(work);
        self.table_floats = self.table_floats.saturating_add(table_floats);
        limits::WORK.check(self.work)?;
        super::TABLE_BYTES.check(self.table_floats.saturating_mul(size_of::<f32>() as u64))
    }

    /// Passes `floats` through if a step may have that much scratch.
    fn reserve(&self, floats: usize) -> Result<usize, Error> {
        limits::SCRATCH_BYTES.check(floats.saturating_mul(size_of::<f32>())).map(|()| floats)
    }
}

fn listed_filters<'a>(lags: &[Range<i32>], taps: &'a [f32]) -> Result<Vec<Filter<'a>>, Error> {
    let (mut rest, odd) = taps.as_chunks();
    let next =
        |lags: &Range<i32>| Some(Filter { lags: lags.clone(), taps: Taps::Listed(rest.split_off(..lags.len())?) });
    let filters: Vec<_> = lags.iter().map_while(next).collect();
    let complete = filters.len() == lags.len() && rest.is_empty() && odd.is_empty();
    Error::require(complete, "the filters' taps do not match their lags").map(|()| filters)
}

fn scaled_filters<'a>(lags: &[Range<i32>], wavelet: &'a Wavelet, scales: &[f64]) -> Result<Vec<Filter<'a>>, Error> {
    let usable = scales.len() == lags.len() && scales.iter().all(|&scale| scale > 0.0) && wavelet.width > 0.0;
    Error::require(usable, "a wavelet needs a positive width, and a positive scale for each filter")?;
    let filter = |(lags, &scale): (&Range<i32>, _)| Filter { lags: lags.clone(), taps: Taps::Scaled(wavelet, scale) };
    Ok(lags.iter().zip(scales).map(filter).collect())
}

fn verified(logarithm: Logarithm) -> Result<Logarithm, Error> {
    let Logarithm { offset, floor, scale } = logarithm;
    let usable = offset.is_finite() && scale.is_finite() && floor.is_normal() && floor > 0.0;
    Error::require(usable, "a logarithm needs finite constants and a positive floor").map(|()| logarithm)
}
