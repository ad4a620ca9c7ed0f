//! The kernels that make each pixel from the same pixel of their input.

use corehum_kernels::network::copy::Gather;
use corehum_kernels::network::elementwise::{Combine, Elementwise, Formula};
use corehum_kernels::network::group_norm::{GroupNorm, Groups};
use corehum_kernels::network::normalise::{Norm, Normalisation};
use corehum_kernels::network::total::Total;
use corehum_kernels::network::{Activation, Call, Channels, Grid, Grids};

use crate::case::{Case, INPUT, OTHER, OUTPUT};
use crate::{layouts, planar, sizes};

#[test]
fn arithmetic_with_either_side_broadcast_or_neither() {
    for (width, channels) in sizes() {
        let [whole, single] = [channels, 1].map(|channels| Grid::dense(width, channels));
        let scalar = Grid { row_stride: 0, pixel_stride: 0, ..single.clone() };
        let cases = [
            (Combine::Add, [&whole, &whole], Activation::Relu),
            (Combine::Multiply, [&whole, &single], Activation::Relu),
            (Combine::Subtract, [&single, &whole], Activation::Tanh),
            (Combine::Maximum, [&scalar, &whole], Activation::Identity),
        ];
        for (combine, [input, other], activation) in cases {
            for output in layouts(width, channels) {
                let counts = [input, other].map(|grid| grid.channels.count());
                let case = Case::row_by_row(output, input.clone(), Some(other.clone()), 2);
                let case = case.expecting(|case, [row, pixel, channel]| {
                    let [a, b] = [0, 1].map(|side| case.at([INPUT, OTHER][side], [row, pixel, channel % counts[side]]));
                    activation.exact(0.5 * combine.exact(a, b) - 0.25)
                });
                case.check(|isa, grids| {
                    let formula = Formula { combine: Some(combine), scale: 0.5, shift: -0.25, activation };
                    let kernel = Elementwise::new(isa, grids, formula).unwrap();
                    (0, move |call: Call<'_>| kernel.run(call))
                });
            }
        }
    }
}

#[test]
fn copies_of_adjacent_and_scattered_channels() {
    for (width, channels) in sizes() {
        // Runs of nine channels, with the last run first.
        let runs = Channels::Scattered((0..channels).map(|channel| (channel + 9) % channels).collect());
        let [dense, gapped] = layouts(width, channels);
        let inputs = [planar(2, width, channels), Grid { channels: runs, ..dense.clone() }, dense.clone()];
        for (output, input) in
            inputs.into_iter().flat_map(|input| [(dense.clone(), input.clone()), (gapped.clone(), input)])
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

fn standardised(values: &[f64], x: f64) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64;
    (x - mean) / (variance + 0.1).sqrt()
}

#[test]
fn standardising() {
    check_norm(Norm::Standardise(0.1), [1.0, 8.0], standardised);
}

#[test]
fn standardising_groups_of_channels_over_two_images() {
    for (width, channels) in sizes() {
        let some = (2..channels).find(|&count| channels.is_multiple_of(count)).unwrap_or(1);
        for (output, count) in layouts(width, channels).into_iter().zip([channels, some]) {
            let (groups, per_group) = (Groups { rows: 2, count, epsilon: 0.1 }, channels / count);
            let grids = Grids { output, input: Grid::dense(width, channels), other: None };
            let mut case = Case::new(grids, [groups.reach(); 3], 2);
            for (image, group) in (0..2).flat_map(|image| (0..count).map(move |group| (image, group))) {
                let place = |at| [2 * image + at % 2, at / 2 % width, group * per_group + at / 2 / width];
                let values: Vec<_> = (0..2 * width * per_group).map(|at| case.at(INPUT, place(at))).collect();
                (0..values.len()).for_each(|at| case.expect(OUTPUT, place(at), standardised(&values, values[at])));
            }
            case.check(|isa, grids| {
                let kernel = GroupNorm::new(isa, grids, groups).unwrap();
                (kernel.scratch_len(), move |call: Call<'_>| kernel.run(call))
            });
        }
    }
}

#[test]
fn totals_of_channels() {
    for (width, channels) in sizes() {
        for (output, input) in layouts(width, 1).into_iter().zip(layouts(width, channels)) {
            let case = Case::row_by_row(output, input, None, 2).expecting(|case, [row, pixel, _]| {
                0.5 * (0..channels).map(|channel| case.at(INPUT, [row, pixel, channel])).sum::<f64>()
            });
            case.check(|isa, grids| {
                let kernel = Total::new(isa, grids, 0.5).unwrap();
                (0, move |call: Call<'_>| kernel.run(call))
            });
        }
    }
}
