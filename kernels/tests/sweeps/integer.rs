//! Layers with weights of eight bits. Steps are powers of two, so that a naive loop rounds each input as a kernel does.

use corehum_kernels::Isa;
use corehum_kernels::network::convolution::{Convolution, Geometry, QuantisedParameters};
use corehum_kernels::network::gru::Gru;
use corehum_kernels::network::lstm::Lstm;
use corehum_kernels::network::pooling::Pool;
use corehum_kernels::network::{Activation, Call, Channels, Grid, Grids, OVERREAD, Quantised, Recurrent, Stencil};

use crate::case::{Case, INPUT, OTHER};
use crate::convolution::{plain, taps};
use crate::{CHANNELS, layouts, noise, planar, sizes};

/// The least scale. A kernel keeps a bias to the nearest whole number of scales, so biases are such numbers here.
const UNIT: f32 = 1.0 / 16384.0;

/// A layer whose inputs fit their bytes if they lie within ±2.
struct Layer {
    geometry: Geometry,
    values: Vec<i8>,
    scales: Vec<f32>,
    steps: Vec<f32>,
    zeros: Vec<f32>,
    bias: Vec<f32>,
    has_one_pixel: bool,
}

impl Layer {
    fn new(geometry: Geometry, inputs: usize, outputs: usize) -> Self {
        let count = geometry.weight_count(inputs, outputs);
        Self {
            geometry,
            values: noise(count, 127.99).into_iter().map(|value| value as i8).collect(),
            scales: noise(outputs, 0.5)
                .into_iter()
                .map(|wobble| if wobble < 0.0 { UNIT } else { 2.0 * UNIT })
                .collect(),
            steps: (0..inputs).map(|input| [1.0 / 32.0, 1.0 / 16.0, 1.0 / 8.0][input % 3]).collect(),
            zeros: noise(inputs, 63.0).into_iter().map(f32::round).collect(),
            bias: noise(outputs, 4096.0).into_iter().map(|units| units.round() * 2.0 * UNIT).collect(),
            has_one_pixel: false,
        }
    }

    fn weights(&self) -> Quantised<'_> {
        Quantised { values: &self.values, scales: &self.scales, steps: &self.steps, zeros: &self.zeros }
    }

    fn kernel(&self, isa: Isa, grids: &Grids, activation: Activation) -> Convolution {
        let (weights, has_one_pixel) = (self.weights(), self.has_one_pixel);
        let parameters = QuantisedParameters { weights, bias: &self.bias, activation, has_one_pixel };
        Convolution::quantised(isa, grids, self.geometry, parameters, &mut 0).unwrap()
    }

    /// One output before its activation. `level` gives an input in steps.
    fn sum(&self, [row, pixel, output]: [usize; 3], level: impl Fn([usize; 3]) -> f64) -> f64 {
        let (Geometry { stencil, groups, .. }, outputs) = (self.geometry, self.scales.len());
        let per_group = self.steps.len() / groups;
        let first = output / (outputs / groups) * per_group;
        let inputs = taps(stencil, row, pixel)
            .flat_map(|[row, pixel]| (first..first + per_group).map(move |channel| [row, pixel, channel]));
        let products =
            inputs.zip(self.values.chunks(outputs)).map(|(at, values)| level(at) * f64::from(values[output]));
        products.sum::<f64>() * f64::from(self.scales[output]) + f64::from(self.bias[output])
    }

    fn check(&self, input: Grid, rows: usize, activation: Activation, has_residual: bool) {
        let (width, outputs) = (self.geometry.stencil.fits(1, input.width), self.scales.len());
        for output in layouts(width, outputs) {
            let grids =
                Grids { output, input: input.clone(), other: has_residual.then(|| Grid::dense(width, outputs)) };
            let case = Case::new(grids, self.geometry.reaches(), rows).expecting(|case, index| {
                let level = |at: [usize; 3]| {
                    let zero = f64::from(self.zeros[at[2]]);
                    (case.at(INPUT, at) / f64::from(self.steps[at[2]]) + zero).round_ties_even() - zero
                };
                activation.exact(self.sum(index, level) + if has_residual { case.at(OTHER, index) } else { 0.0 })
            });
            case.check(|isa, grids| {
                let kernel = self.kernel(isa.always_in_integers(), grids, activation);
                (kernel.scratch_len(), move |call: Call<'_>| kernel.run(call))
            });
        }
    }
}

/// Runs a kernel on an input that comes first in memory, in bands of `band` rows, and returns its output.
fn run(kernel: &Convolution, grids: &Grids, input: &[f32], rows: usize, band: usize) -> Vec<f32> {
    let mut memory = [input, &vec![0.0; grids.output.span(rows) + OVERREAD]].concat();
    let mut scratch = vec![0.0; kernel.scratch_len()];
    for first in (0..rows).step_by(band) {
        let offsets = &[input.len() + first * grids.output.row_stride, first * grids.input.row_stride];
        kernel.run(Call { rows: band.min(rows - first), offsets, memory: &mut memory, scratch: &mut scratch });
    }
    memory[input.len()..][..grids.output.span(rows)].to_vec()
}

#[test]
fn every_tile_of_outputs() {
    for (width, outputs) in sizes() {
        Layer::new(plain([2, 2]), 3, outputs).check(Grid::dense(width + 1, 3), 2, Activation::Relu, false);
    }
}

#[test]
fn every_count_and_layout_of_inputs() {
    for inputs in CHANNELS {
        let reversed = Grid { channels: Channels::Scattered((0..inputs).rev().collect()), ..Grid::dense(9, inputs) };
        let [dense, gapped] = layouts(9, inputs);
        for input in [dense, gapped, reversed, planar(3, 9, inputs), Grid::dense(1, inputs)] {
            Layer::new(plain([1, 1]), inputs, 9).check(input, 3, Activation::Silu, true);
        }
    }
}

#[test]
fn groups_strides_and_dilations() {
    let stencil = Stencil { size: [3, 2], stride: [2, 3], dilation: [2, 2] };
    for groups in [2, 3, 9] {
        for (inputs, outputs) in [(1, 1), (2, 3), (5, 4), (8, 8), (4, 17)] {
            let layer = Layer::new(Geometry { stencil, groups, pool: None }, groups * inputs, groups * outputs);
            layer.check(Grid::dense(16, groups * inputs), 2, Activation::Identity, false);
        }
    }
}

#[test]
fn one_pixel_in_wide_panels() {
    // Sums of the most inputs are too large to be kept as the bits of floats.
    for (inputs, outputs) in [(71, 1), (71, 63), (600, 64), (71, 65), (600, 127), (71, 256), (71, 300)] {
        let layer = Layer { has_one_pixel: true, ..Layer::new(plain([1, 1]), inputs, outputs) };
        layer.check(Grid::dense(1, inputs), 2, Activation::Relu, outputs % 2 == 0);
    }
}

#[test]
fn more_rows_than_a_strip() {
    Layer::new(plain([3, 1]), 32, 4).check(Grid::dense(70, 32), 11, Activation::Identity, false);
    Layer::new(plain([2, 1]), 3, 4).check(planar(20, 100, 3), 19, Activation::Identity, false);
}

#[test]
fn the_largest_products_do_not_saturate() {
    let grids = Grids { output: Grid::dense(5, 16), input: Grid::dense(5, 64), other: None };
    for (weight, level) in [(127, -128.0), (-127, -128.0), (127, 127.0), (-127, 127.0)] {
        let (values, steps, zeros) = (vec![weight; 64 * 16], vec![1.0; 64], vec![0.0; 64]);
        let layer = Layer { values, steps, zeros, ..Layer::new(plain([1, 1]), 64, 16) };
        for isa in Isa::available() {
            let kernel = layer.kernel(isa.always_in_integers(), &grids, Activation::Identity);
            let found = f64::from(run(&kernel, &grids, &[level; 5 * 64], 1, 1)[3]);
            assert!((found - layer.sum([0, 0, 3], |_| level.into())).abs() < 1e-4, "{isa}: {found}");
        }
    }
}

#[test]
fn a_row_far_outside_its_range_takes_wider_steps_whatever_the_bands() {
    let (layer, rows) = (Layer::new(plain([2, 1]), 20, 8), 9);
    let grids = Grids { output: Grid::dense(6, 8), input: Grid::dense(6, 20), other: None };
    for (isa, gain) in Isa::available().flat_map(|isa| [5.0, 1e3, 1e20, f32::NAN].map(|gain| (isa, gain))) {
        let mut input = noise((rows + 1) * 120, 2.0);
        input[4 * 120..5 * 120].iter_mut().for_each(|value| *value *= gain);
        let kernel = layer.kernel(isa.always_in_integers(), &grids, Activation::Identity);
        let [whole, banded] = [rows, 2].map(|band| run(&kernel, &grids, &input, rows, band));
        for (at, (found, again)) in whole.into_iter().zip(banded).enumerate() {
            let level = |[row, pixel, c]: [usize; 3]| f64::from(input[row * 120 + pixel * 20 + c] / layer.steps[c]);
            let exact = layer.sum([at / 48, at / 8 % 6, at % 8], level);
            let bound = 0.06 * if matches!(at / 48, 3 | 4) { f64::from(gain) } else { 1.0 };
            let is_near = (f64::from(found) - exact).abs() <= bound && found == again;
            assert!(is_near || exact.is_nan() && found.is_nan(), "{isa}, gain {gain}: {found} is not {exact} at {at}");
        }
    }
}

#[test]
fn sums_too_large_for_the_bits_of_floats_take_wider_steps_too() {
    for (isa, width) in Isa::available().flat_map(|isa| [1, 9].map(|width| (isa, width))) {
        let layer = Layer { has_one_pixel: width == 1, ..Layer::new(plain([1, 1]), 600, 64) };
        let grids = Grids { output: Grid::dense(width, 64), input: Grid::dense(width, 600), other: None };
        let input = noise(width * 600, 2000.0);
        let found = run(&layer.kernel(isa.always_in_integers(), &grids, Activation::Identity), &grids, &input, 1, 1);
        for (at, found) in found.into_iter().enumerate() {
            let exact =
                layer.sum([0, at / 64, at % 64], |[_, pixel, c]| (input[pixel * 600 + c] / layer.steps[c]).into());
            assert!((f64::from(found) - exact).abs() < 150.0, "{isa}: {found} is not {exact} at {at}");
        }
    }
}

#[test]
fn integers_agree_with_the_floats_that_a_cpu_may_take_instead() {
    for groups in [1, 4] {
        let pool = Some(Pool::Max(Stencil { size: [1, 2], stride: [1, 2], ..Stencil::POINT }));
        let layer = Layer::new(Geometry { groups, pool, ..plain([1, 1]) }, 16, 8);
        let (grids, input) = (Grids { output: Grid::dense(3, 8), ..grids_of(16, 8) }, noise(3 * 96, 2.0));
        let [floats, integers] = [Isa::PORTABLE, Isa::best().always_in_integers()]
            .map(|isa| run(&layer.kernel(isa, &grids, Activation::Relu), &grids, &input, 3, 3));
        assert!(floats != integers && floats.iter().zip(&integers).all(|(a, b)| (a - b).abs() < 0.06));
    }
}

fn grids_of(inputs: usize, outputs: usize) -> Grids {
    Grids { output: Grid::dense(6, outputs), input: Grid::dense(6, inputs), other: None }
}

/// `run` makes a recurrent layer of so many `gates` and `states`, and takes the steps of a call with it.
fn check_recurrence([gates, states]: [usize; 2], run: impl Fn(Isa, &Grids, Recurrent<'_>, Call<'_>)) {
    for (isa, units) in Isa::available().flat_map(|isa| [5, 24, 64, 65].map(|units| (isa, units))) {
        let (steps, zeros, scales) = (vec![1.0 / 127.0; units], vec![0.0; units], vec![1e-5; gates * units]);
        let layer = Layer { steps, zeros, scales, ..Layer::new(plain([1, 1]), units, gates * units) };
        let [output, input, other] = [1, gates, states].map(|count| Grid::dense(1, count * units));
        let (grids, widened) = (Grids { output, input, other: Some(other) }, layer.weights().widened(1));
        let [floats, integers] = [Recurrent::Floats(&widened), Recurrent::Quantised(layer.weights())].map(|weights| {
            // The state starts outside its range.
            let mut memory = noise(32 * units + OVERREAD, 2.0);
            let (offsets, scratch) = (&[0, 6 * units, 30 * units], &mut vec![f32::NAN; 4096]);
            run(isa.always_in_integers(), &grids, weights, Call { rows: 6, offsets, memory: &mut memory, scratch });
            memory
        });
        assert!(floats != integers && floats.iter().zip(&integers).all(|(a, b)| (a - b).abs() < 0.02), "{isa}");
    }
}

#[test]
fn an_lstm_in_integers_follows_the_same_in_floats() {
    check_recurrence([4, 2], |isa, grids, weights, call| Lstm::new(isa, grids, weights, false).unwrap().run(call));
}

#[test]
fn a_gru_in_integers_follows_the_same_in_floats() {
    check_recurrence([3, 1], |isa, grids, weights, call| {
        let bias = vec![0.25; grids.output.channels.count()];
        Gru::new(isa, grids, weights, &bias, true).unwrap().run(call);
    });
}

#[test]
fn weights_that_a_kernel_cannot_take_are_refused() {
    let changes: [fn(&mut Layer); 5] = [
        |layer| layer.values[3] = i8::MIN,
        |layer| layer.steps[0] = 0.0,
        |layer| layer.zeros[0] = 0.5,
        |layer| layer.zeros.clear(),
        |layer| layer.bias.clear(),
    ];
    for change in changes {
        let mut layer = Layer::new(plain([1, 1]), 4, 4);
        change(&mut layer);
        let (weights, activation) = (layer.weights(), Activation::Relu);
        let parameters = QuantisedParameters { weights, bias: &layer.bias, activation, has_one_pixel: false };
        assert!(Convolution::quantised(Isa::best(), &grids_of(4, 4), layer.geometry, parameters, &mut 0).is_err());
    }
}
