//! Convolutions by every method, and poolings.

use corehum_kernels::Isa;
use corehum_kernels::network::convolution::{Convolution, Geometry, Parameters};
use corehum_kernels::network::pooling::{Pool, Pooling};
use corehum_kernels::network::{Activation, Call, Grid, Grids, Reach, Stencil};

use crate::case::{Case, INPUT, OTHER, OUTPUT};
use crate::{WIDTHS, layouts, noise, planar, sizes};

const PAIRS: Stencil = Stencil { size: [2, 2], stride: [2, 2], ..Stencil::POINT };
const POOLS: [Pool; 3] = [Pool::Max(PAIRS), Pool::Average(PAIRS), Pool::Sum(0.25)];

pub fn plain(size: [usize; 2]) -> Geometry {
    Geometry { stencil: Stencil { size, ..Stencil::POINT }, groups: 1, pool: None }
}

/// The row and pixel under each tap, for one output.
pub fn taps(stencil: Stencil, row: usize, pixel: usize) -> impl Iterator<Item = [usize; 2]> {
    let position =
        move |axis: usize, output: usize, tap: usize| output * stencil.stride[axis] + tap * stencil.dilation[axis];
    (0..stencil.area())
        .map(move |tap| [position(0, row, tap / stencil.size[1]), position(1, pixel, tap % stencil.size[1])])
}

/// One output of `pool` over rows of `width` values.
fn pooled(case: &Case, pool: Pool, width: usize, index: [usize; 3], value: impl Fn([usize; 3]) -> f64) -> f64 {
    let [row, pixel, channel] = index;
    let under = taps(pool.stencil(), row, pixel).map(|[row, pixel]| value([row, pixel, channel]));
    match pool {
        Pool::Max(_) => under.fold(f64::NEG_INFINITY, f64::max),
        Pool::Average(stencil) => under.sum::<f64>() / stencil.area() as f64,
        Pool::Sum(factor) => {
            case.at(OUTPUT, index)
                + f64::from(factor) * (0..width).map(|pixel| value([row, pixel, channel])).sum::<f64>()
        }
    }
}

fn pooled_width(pool: Pool, width: usize) -> usize {
    if let Pool::Sum(_) = pool { 1 } else { pool.stencil().fits(1, width) }
}

fn check(geometry: Geometry, input: Grid, [rows, outputs]: [usize; 2], activation: Activation, has_residual: bool) {
    let Geometry { stencil, groups, pool } = geometry;
    let (width, per_group) = (stencil.fits(1, input.width), input.channels.count() / groups);
    let weights = noise(stencil.area() * per_group * outputs, (3.0 / (stencil.area() * per_group) as f32).sqrt());
    let bias = noise(outputs, 0.5);
    let convolved = |case: &Case, [row, pixel, output]: [usize; 3]| {
        let first = output / (outputs / groups) * per_group;
        let inputs = taps(stencil, row, pixel)
            .flat_map(|[row, pixel]| (first..first + per_group).map(move |channel| [row, pixel, channel]));
        let sum: f64 = inputs
            .zip(weights.chunks(outputs))
            .map(|(index, weights)| case.at(INPUT, index) * f64::from(weights[output]))
            .sum();
        let residual = if has_residual { case.at(OTHER, [row, pixel, output]) } else { 0.0 };
        activation.exact(sum + f64::from(bias[output]) + residual)
    };
    for output in layouts(pool.map_or(width, |pool| pooled_width(pool, width)), outputs) {
        let grids = Grids { output, input: input.clone(), other: has_residual.then(|| Grid::dense(width, outputs)) };
        let case = Case::new(grids, geometry.reaches(), rows).expecting(|case, index| match pool {
            Some(pool) => pooled(case, pool, width, index, |index| convolved(case, index)),
            None => convolved(case, index),
        });
        case.check(|isa, grids| {
            let parameters = Parameters { weights: &weights, bias: &bias, activation };
            let kernel = Convolution::new(isa, grids, geometry, parameters, &mut { usize::MAX }).unwrap();
            (kernel.scratch_len(), move |call: Call<'_>| kernel.run(call))
        });
    }
}

#[test]
fn dense_convolution() {
    for (width, outputs) in sizes() {
        check(plain([2, 2]), Grid::dense(width + 1, 3), [2, outputs], Activation::Relu, false);
    }
}

#[test]
fn convolution_with_a_residual() {
    for (width, channels) in sizes() {
        let activation = if width % 2 == 0 { Activation::HardSwish } else { Activation::Tanh };
        check(plain([1, 1]), Grid::dense(width, 5), [2, channels], activation, true);
    }
}

#[test]
fn grouped_convolution() {
    for groups in [2, 3, 4, 9] {
        for per_group in [1, 2, 3, 4, 5, 8, 9, 16, 17] {
            let geometry = Geometry { groups, ..plain([3, 3]) };
            check(geometry, Grid::dense(11, 2 * groups), [2, groups * per_group], Activation::Identity, false);
        }
    }
}

#[test]
fn narrow_convolution_in_pairs() {
    for width in WIDTHS {
        for (groups, per_group) in [(1, 1), (1, 3), (1, 7), (1, 16), (4, 2), (3, 4), (4, 8), (2, 5)] {
            let geometry = Geometry { groups, ..plain([1, 1]) };
            check(
                geometry,
                Grid::dense(width, if groups == 1 { 48 } else { 8 * groups }),
                [2, groups * per_group],
                Activation::Identity,
                false,
            );
        }
    }
}

#[test]
fn toom_cook_convolution() {
    for (taps, rows) in [3, 5].into_iter().flat_map(|taps| (1..=13).map(move |rows| (taps, rows))) {
        for (outputs, width) in [(4, 3), (6, 12), (17, 7), (4, 52)] {
            let input = if rows % 2 == 0 { Grid::dense(width, 8) } else { planar(rows + taps - 1, width, 8) };
            assert!(plain([taps, 3]).preferred_rows(&input, outputs) > 1);
            check(plain([taps, 3]), input, [rows, outputs], Activation::Relu, rows % 3 == 0);
        }
    }
}

#[test]
fn toom_cook_convolution_in_two_phases() {
    for (taps, stride) in [(4, 1), (3, 2), (5, 2), (6, 2), (7, 2), (8, 2), (9, 2), (10, 2)] {
        let stencil = Stencil { size: [taps, 2], stride: [stride, 6], ..Stencil::POINT };
        let (geometry, channels) = (Geometry { stencil, ..plain([1, 1]) }, if taps == 3 { 64 } else { 8 });
        for rows in [1, 4, 5, 6, 7, 8, 15] {
            let input = if rows % 2 == 0 {
                Grid::dense(26, channels)
            } else {
                planar(stencil.reach(0).rows(rows), 26, channels)
            };
            assert!(geometry.preferred_rows(&input, 5) > 1);
            check(geometry, input, [rows, 5], Activation::Relu, rows % 3 == 0);
        }
    }
}

#[test]
fn convolution_in_patches() {
    for (index, (rows, width)) in
        [(1, 4), (2, 5), (3, 11), (9, 7), (1, 12), (4, 13), (7, 14), (5, 55)].into_iter().enumerate()
    {
        let (input, outputs) = (Grid::dense(width + 2, 32 + index % 3), [32, 35, 49][index % 3]);
        assert_eq!(plain([3, 3]).preferred_rows(&input, outputs), if width < 12 { 2 } else { 4 });
        let activation = [Activation::Relu, Activation::Clamp(-0.5, 1.0), Activation::HardSwish][index % 3];
        let geometry = Geometry { pool: (rows == 2).then_some(POOLS[0]), ..plain([3, 3]) };
        check(geometry, input, [rows, outputs], activation, index % 4 == 2);
    }
}

#[test]
fn patches_shrink_to_the_memory_that_can_be_spared() {
    let (weights, bias) = (noise(9 * 32 * 32, 1.0), noise(32, 1.0));
    let grids = Grids { output: Grid::dense(12, 32), input: Grid::dense(14, 32), other: None };
    let parameters = Parameters { weights: &weights, bias: &bias, activation: Activation::Relu };
    for (points, used) in [(27, 27), (26, 7), (6, 0)] {
        let mut spare = points * 32 * 32;
        Convolution::new(Isa::best(), &grids, plain([3, 3]), parameters, &mut spare).unwrap();
        assert_eq!(spare, (points - used) * 32 * 32);
    }
}

#[test]
fn convolution_with_weights_that_are_fetched_ahead() {
    for width in [1, 3, 4, 13] {
        check(plain([1, 1]), Grid::dense(width, 40), [2, 135], Activation::Clamp(0.0, 1.0), false);
    }
}

#[test]
fn depthwise_convolution_down_many_rows() {
    for stride in [1, 2] {
        let stencil = Stencil { size: [3, 3], stride: [stride; 2], ..Stencil::POINT };
        check(Geometry { stencil, groups: 19, pool: None }, Grid::dense(11, 19), [17, 19], Activation::Relu, true);
        for activation in [Activation::Relu, Activation::Clamp(0.0, 0.5), Activation::HardSwish] {
            check(Geometry { stencil, groups: 32, pool: None }, Grid::dense(19, 32), [3, 32], activation, false);
        }
    }
}

#[test]
fn toom_cook_is_used_only_while_its_larger_weights_can_be_spared() {
    let (weights, bias) = (noise(9 * 8 * 4, 1.0), noise(4, 1.0));
    let grids = Grids { output: Grid::dense(10, 4), input: Grid::dense(12, 8), other: None };
    let parameters = Parameters { weights: &weights, bias: &bias, activation: Activation::Relu };
    let growth = weights.len() * 5 / 3;
    for (mut spare, is_used) in [(growth, true), (growth - 1, false)] {
        let kernel = Convolution::new(Isa::best(), &grids, plain([3, 3]), parameters, &mut spare).unwrap();
        assert_eq!((kernel.scratch_len() > 0, spare == 0), (is_used, is_used));
    }
}

#[test]
fn depthwise_convolution() {
    for (index, (width, groups)) in sizes().enumerate() {
        for (taps, stride) in [[(3, 1), (5, 2), (2, 1)], [(3, 2), (5, 1), (7, 3)]][index % 2] {
            let stencil = Stencil { size: [3, taps], stride: [stride; 2], ..Stencil::POINT };
            let input = Grid::dense(stencil.reach(1).rows(width), groups);
            check(Geometry { stencil, groups, pool: None }, input, [2, groups], Activation::Identity, false);
        }
    }
}

#[test]
fn pooling_alone_and_fused() {
    for ((width, channels), pool) in
        sizes().zip(POOLS.into_iter().cycle().skip(1)).chain(sizes().zip(POOLS.into_iter().cycle()))
    {
        let inputs = 2 * width + 1;
        check(
            Geometry { pool: Some(pool), ..plain([1, 1]) },
            Grid::dense(inputs, 2),
            [4, channels],
            Activation::Identity,
            false,
        );
        for (output, input) in layouts(pooled_width(pool, inputs), channels).into_iter().zip(layouts(inputs, channels))
        {
            let reaches = [Reach::SAME_ROW, pool.stencil().reach(0), Reach::SAME_ROW];
            let case = Case::new(Grids { output, input, other: None }, reaches, 2);
            case.expecting(|case, index| pooled(case, pool, inputs, index, |index| case.at(INPUT, index))).check(
                |isa, grids| {
                    let kernel = Pooling::new(isa, grids, pool).unwrap();
                    (0, move |call: Call<'_>| kernel.run(call))
                },
            );
        }
    }
}

#[test]
fn a_call_that_leaves_no_room_for_a_last_vector_is_refused() {
    let grids = Grids { output: Grid::dense(1, 3), input: Grid::dense(2, 3), other: None };
    let kernel = Pooling::new(Isa::best(), &grids, POOLS[0]).unwrap();
    let run = |len| {
        let call = || kernel.run(Call { rows: 1, offsets: &[0, 3], memory: &mut vec![0.0; len], scratch: &mut [] });
        std::panic::catch_unwind(call).is_ok()
    };
    assert_eq!([30, 31].map(run), [false, true]);
}
