//! The kernels that make each pixel from the same pixel of their input.

use corehum_kernels::Isa;
use corehum_kernels::network::copy::Gather;
use corehum_kernels::network::elementwise::{Combine, Elementwise, Formula};
use corehum_kernels::network::normalise::{Norm, Normalisation};
use corehum_kernels::network::{Activation, Call, Grid, Grids, OVERREAD};

use crate::case::{Case, INPUT, OTHER};
use crate::{layouts, planar, sizes};

#[test]
fn sums_and_products_with_and_without_broadcasting() {
    for (width, channels) in sizes() {
        for (combine, others) in [(Combine::Add, channels), (Combine::Multiply, 1)] {
            for output in layouts(width, channels) {
                let case = Case::row_by_row(output, Grid::dense(width, channels), Some(Grid::dense(width, others)), 2);
                let case = case.expecting(|case, [row, pixel, channel]| {
                    let (a, b) =
                        (case.at(INPUT, [row, pixel, channel]), case.at(OTHER, [row, pixel, channel % others]));
                    (0.5 * if combine == Combine::Add { a + b } else { a * b } - 0.25).max(0.0)
                });
                case.check(|isa, grids| {
                    let formula =
                        Formula { combine: Some(combine), scale: 0.5, shift: -0.25, activation: Activation::Relu };
                    let kernel = Elementwise::new(isa, grids, formula).unwrap();
                    (0, move |call: Call<'_>| kernel.run(call))
                });
            }
        }
    }
}

#[test]
fn gelu_keeps_its_bound_out_to_the_largest_floats() {
    let inputs: Vec<_> =
        (-24_000..=24_000).map(|step| step as f32 / 2000.0).chain([1e20, -1e20, f32::MAX, f32::MIN]).collect();
    let (len, row) = (inputs.len(), Grid::dense(1, inputs.len()));
    let grids = Grids { output: row.clone(), input: row, other: None };
    for (isa, activation) in Isa::available().flat_map(|isa| [(isa, Activation::Gelu), (isa, Activation::GeluTanh)]) {
        let kernel =
            Elementwise::new(isa, &grids, Formula { combine: None, scale: 1.0, shift: 0.0, activation }).unwrap();
        let memory = &mut [&inputs[..], &inputs, &[0.0; OVERREAD]].concat();
        kernel.run(Call { rows: 1, offsets: &[0, len], memory, scratch: &mut [] });
        for (&x, &y) in inputs.iter().zip(&*memory) {
            let error = (f64::from(y) - activation.exact(x.into())).abs();
            assert!(error <= 3e-7 * f64::from(x.max(-10.0).abs().max(1.0)), "{isa}: {activation:?}({x}) = {y}");
        }
    }
}

#[test]
fn copies_of_adjacent_and_scattered_channels() {
    for (width, channels) in sizes() {
        for (output, input) in
            layouts(width, channels).into_iter().zip([planar(2, width, channels), Grid::dense(width, channels)])
        {
            Case::row_by_row(output, input, None, 2).expecting(|case, index| case.at(INPUT, index)).check(
                |isa, grids| {
                    let kernel = Gather::new(isa, grids).unwrap();
                    (0, move |call: Call<'_>| kernel.run(call))
                },
            );
        }
    }
}

/// `formula` is given a pixel's channels and one of them.
fn check_norm(norm: Norm, gains: [f32; 2], formula: impl Fn(&[f64], f64) -> f64) {
    for (width, channels) in sizes() {
        for (output, gain) in layouts(width, channels).into_iter().zip(gains) {
            let case = Case::row_by_row(output, Grid::dense(width, channels), None, 2).amplified(gain);
            let case = case.expecting(|case, [row, pixel, channel]| {
                let values: Vec<_> = (0..channels).map(|channel| case.at(INPUT, [row, pixel, channel])).collect();
                formula(&values, values[channel])
            });
            case.check(|isa, grids| {
                let kernel = Normalisation::new(isa, grids, norm).unwrap();
                (0, move |call: Call<'_>| kernel.run(call))
            });
        }
    }
}

#[test]
fn softmax_even_of_values_whose_exponentials_overflow() {
    check_norm(Norm::Softmax, [1.0, 128.0], |values, x| {
        values.iter().map(|other| (other - x).exp()).sum::<f64>().recip()
    });
}

#[test]
fn standardising() {
    check_norm(Norm::Standardise(0.1), [1.0, 8.0], |values, x| {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64;
        (x - mean) / (variance + 0.1).sqrt()
    });
}
