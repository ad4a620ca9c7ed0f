//! The kernels that multiply one vector at a time by a matrix.

use corehum_kernels::network::dense::Dense;
use corehum_kernels::network::gru::Gru;
use corehum_kernels::network::lstm::Lstm;
use corehum_kernels::network::{Activation, Call, Grid, Grids, Recurrent, Weights};
use half::f16;

use crate::case::{Case, INPUT, OTHER, OUTPUT};
use crate::{CHANNELS, layouts, noise};

#[test]
fn dense_layers_in_both_precisions() {
    const INPUTS: usize = 37;
    for outputs in CHANNELS.into_iter().chain([127, 128, 129, 257, 300]) {
        let (padded, bias) = (outputs.next_multiple_of(16), noise(outputs, 0.5));
        let halves: Vec<_> = noise(INPUTS * padded, 0.3).into_iter().map(f16::from_f32).collect();
        let singles: Vec<_> = halves.iter().map(|half| half.to_f32()).collect();
        let weight = |input: usize, output: usize| {
            let block = output / 64 * 64;
            f64::from(singles[block * INPUTS + input * (padded - block).min(64) + output % 64])
        };
        for (output, weights) in layouts(1, outputs).into_iter().zip([Weights::F32(&singles), Weights::F16(&halves)]) {
            let case = Case::row_by_row(output, Grid::dense(1, INPUTS), None, 2).expecting(|case, [row, _, output]| {
                let terms = (0..INPUTS).map(|input| case.at(INPUT, [row, 0, input]) * weight(input, output));
                (terms.sum::<f64>() + f64::from(bias[output])).tanh()
            });
            case.check(|isa, grids| {
                let kernel = Dense::new(isa, grids, &bias, Activation::Tanh).unwrap();
                (kernel.scratch_len(), move |call: Call<'_>| kernel.run(weights, call))
            });
        }
    }
}

#[test]
fn an_lstm_goes_both_ways_from_its_state_even_when_its_gates_saturate() {
    const STEPS: usize = 4;
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    for units in CHANNELS {
        let weights = noise(4 * units * units, (units as f32).sqrt().recip());
        for (output, (reverse, gain)) in layouts(1, units)
            .into_iter()
            .zip([(false, 1e6), (true, 1.0)])
            .chain([(Grid::dense(1, units), (false, 1.0))])
        {
            let grids = Grids { output, input: Grid::dense(1, 4 * units), other: Some(Grid::dense(1, 2 * units)) };
            let mut case = Case::new(grids, Lstm::REACHES, STEPS).amplified(gain);
            let mut state: Vec<_> = (0..2 * units).map(|index| case.at(OTHER, [0, 0, index])).collect();
            for step in (0..STEPS).map(|step| if reverse { STEPS - 1 - step } else { step }) {
                let recurrent = |gate: usize| {
                    (0..units).map(|unit| state[unit] * f64::from(weights[4 * units * unit + gate])).sum::<f64>()
                };
                let gates: Vec<_> =
                    (0..4 * units).map(|gate| case.at(INPUT, [step, 0, gate]) + recurrent(gate)).collect();
                for unit in 0..units {
                    let [input, forget, candidate, output] = [0, 1, 2, 3].map(|kind| gates[kind * units + unit]);
                    state[units + unit] = sigmoid(forget) * state[units + unit] + sigmoid(input) * candidate.tanh();
                    state[unit] = sigmoid(output) * state[units + unit].tanh();
                    case.expect(OUTPUT, [step, 0, unit], state[unit]);
                }
            }
            state.into_iter().enumerate().for_each(|(index, value)| case.expect(OTHER, [0, 0, index], value));
            case.check(|isa, grids| {
                let kernel = Lstm::new(isa, grids, Recurrent::Floats(&weights), reverse).unwrap();
                (kernel.scratch_len(), move |call: Call<'_>| kernel.run(call))
            });
        }
    }
}

#[test]
fn a_gru_goes_both_ways_from_its_state_even_when_its_gates_saturate() {
    const STEPS: usize = 4;
    for (units, index) in CHANNELS.into_iter().flat_map(|units| (0..3).map(move |index| (units, index))) {
        let (weights, bias) = (noise(3 * units * units, (units as f32).sqrt().recip()), noise(units, 0.5));
        let (output, reverse) = (layouts(1, units)[index % 2].clone(), index == 1);
        let grids = Grids { output, input: Grid::dense(1, 3 * units), other: Some(Grid::dense(1, units)) };
        let mut case = Case::new(grids, Lstm::REACHES, STEPS).amplified(if index == 2 { 1e6 } else { 1.0 });
        let mut state: Vec<_> = (0..units).map(|unit| case.at(OTHER, [0, 0, unit])).collect();
        for step in (0..STEPS).map(|step| if reverse { STEPS - 1 - step } else { step }) {
            let next = |unit: usize| {
                let [reset, kept, new] = [0, 1, 2].map(|gate| gate * units + unit).map(|at| {
                    let terms = state.iter().zip(weights.chunks(3 * units)).map(|(h, row)| h * f64::from(row[at]));
                    (case.at(INPUT, [step, 0, at]), terms.sum::<f64>())
                });
                let [reset, kept] = [reset, kept].map(|(input, sum)| Activation::Sigmoid.exact(input + sum));
                kept * state[unit] + (1.0 - kept) * (new.0 + reset * (new.1 + f64::from(bias[unit]))).tanh()
            };
            state = (0..units).map(next).collect();
            (0..units).for_each(|unit| case.expect(OUTPUT, [step, 0, unit], state[unit]));
        }
        (0..units).for_each(|unit| case.expect(OTHER, [0, 0, unit], state[unit]));
        case.check(|isa, grids| {
            let kernel = Gru::new(isa, grids, Recurrent::Floats(&weights), &bias, reverse).unwrap();
            (kernel.scratch_len(), move |call: Call<'_>| kernel.run(call))
        });
    }
}
