//! The functions of one value and of two, against their stated errors and out to the largest floats.

use corehum_kernels::Isa;
use corehum_kernels::network::elementwise::{Combine, Elementwise, Formula};
use corehum_kernels::network::{Activation, Call, Grid, Grids, OVERREAD};

const INFINITY: f32 = f32::INFINITY;

/// Asserts that `formula` of `sides` is within `bound` of `exact`, or else the same infinity, or NaN too.
fn check(formula: Formula, sides: &[Vec<f32>], exact: impl Fn(usize) -> f64, bound: impl Fn(f64, f64) -> f64) {
    let (len, row) = (sides[0].len(), Grid::dense(1, sides[0].len()));
    let grids = Grids { output: row.clone(), input: row.clone(), other: formula.combine.map(|_| row) };
    for isa in Isa::available() {
        let memory = &mut [&sides[0][..], &sides.concat(), &[0.0; OVERREAD]].concat();
        let call = Call { rows: 1, offsets: &[0, len, 2 * len][..=sides.len()], memory, scratch: &mut [] };
        Elementwise::new(isa, &grids, formula).unwrap().run(call);
        for (at, &found) in memory[..len].iter().enumerate() {
            let (x, expected) = (sides[0][at], exact(at));
            let is_close = (f64::from(found) - expected).abs() <= bound(x.into(), expected.abs()).min(f32::MAX.into());
            let is_right = is_close || found == expected as f32 || found.is_nan() && expected.is_nan();
            assert!(
                is_right,
                "{isa}: {formula:?} of {x} and {} is {found}, not {expected}",
                sides[sides.len() - 1][at]
            );
        }
    }
}

#[test]
fn each_function_of_one_value_keeps_its_bound() {
    let far = [40.0, 80.0, 88.5, 89.0, 200.0, 8_388_607.5, 8_388_609.0, 1e20, f32::MAX, 1e-30];
    let inputs = (-24_000..=24_000).map(|step| step as f32 / 2000.0).chain(far.into_iter().flat_map(|x| [x, -x]));
    let inputs = [Vec::from_iter(inputs)];
    type Bound = fn(f64, f64) -> f64;
    let (gelu, exactly): (Bound, Bound) = (|x, _| 3e-7 * x.max(-10.0).abs().max(1.0), |_, _| 0.0);
    let bounds: [(_, Bound); 12] = [
        (Activation::Gelu, gelu),
        (Activation::GeluTanh, gelu),
        (Activation::Elu(1.5), |_, _| 1.5e-6),
        (Activation::Softplus, |_, y| 1e-5 * y + 1e-37),
        (Activation::Mish, |x, _| 1e-6 * x.max(1.0)),
        (Activation::Exp, |x, y| y * (7e-7 + 1e-7 * x.abs().min(100.0)) + 1e-37),
        (Activation::Log, |_, y| 3e-7 + 2e-7 * y),
        (Activation::Erf, |_, _| 1e-6),
        (Activation::Sqrt, exactly),
        (Activation::Sign, exactly),
        (Activation::Round, exactly),
        (Activation::Floor, exactly),
    ];
    for (activation, bound) in bounds {
        let formula = Formula { combine: None, scale: 1.0, shift: 0.0, activation };
        check(formula, &inputs, |at| activation.exact(inputs[0][at].into()), bound);
    }
}

#[test]
fn each_function_of_two_values_is_right_at_zeros_infinities_and_nan() {
    use Combine::*;
    let finite = [0.0, 1.0, -1.0, 2.0, -2.0, 3.0, -3.0, 0.3, -0.5, 7.25, f32::NAN];
    for combine in [Add, Subtract, Multiply, Divide, Maximum, Minimum, Power, Less, LessOrEqual, Equal, Mask] {
        let values = [&finite[..], if combine == Power { &[] } else { &[INFINITY, -INFINITY] }].concat();
        let sides = [values.repeat(values.len()), values.iter().flat_map(|&b| vec![b; values.len()]).collect()];
        let formula = Formula { combine: Some(combine), scale: 1.0, shift: 0.0, activation: Activation::Identity };
        let bound = |_, y| if combine == Power { 1e-5 * y } else { 0.0 };
        check(formula, &sides, |at| combine.exact(sides[0][at].into(), sides[1][at].into()), bound);
    }
}
