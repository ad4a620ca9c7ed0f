//! The usual LSTM and GRU, which have kernels of their own.

use super::direction::{Cell, Direction, Run};
use crate::error::Error;
use crate::onnx::algebra::{Algebra, Arrangement};
use crate::onnx::call::Call;
use crate::onnx::value::Value;
use crate::operators::{GruDirection, LstmDirection, LstmOutput};

pub fn run(algebra: &mut Algebra, call: &Call<'_>, direction: &Direction, x: &Value) -> Result<Run, Error> {
    let &Direction { cell, reverse, hidden, .. } = direction;
    // ONNX's gates, in PyTorch's order.
    let gates: &[usize] = if cell == Cell::Lstm { &[0, 2, 3, 1] } else { &[1, 0, 2] };
    let rows: Vec<_> = gates.iter().flat_map(|gate| gate * hidden..(gate + 1) * hidden).collect();
    let learnt = direction.weights.iter().chain(&direction.biases).map(|learnt| algebra.take(learnt, 0, &rows));
    let learnt = learnt.collect::<Result<Vec<_>, _>>()?;
    let array = |index: usize| call.weights(&learnt[index], (index + 1).min(3), &learnt[index].shape);
    let (input_weight, hidden_weight, input_bias, hidden_bias) = (array(0)?, array(1)?, array(2)?, array(3)?);

    let (first_axis, steps) = (usize::from(x.shape[0] == 1), x.shape[1]);
    let starts_from_zeros = direction.initial.iter().all(|state| state.is_all(0.0));
    let initial = direction.initial.iter().filter(|_| !starts_from_zeros);
    let initial = initial.map(|state| algebra.node(state, &Arrangement::of(first_axis..2)));
    let initial = initial.collect::<Result<Vec<_>, _>>()?;
    let rows = algebra.arranged(x, &Arrangement::of(first_axis..3), |builder, node| {
        if cell == Cell::Lstm {
            let lstm = LstmDirection { input_weight, hidden_weight, biases: vec![input_bias, hidden_bias], reverse };
            return builder.lstm_from(node, initial.try_into().ok(), &lstm, LstmOutput::SequenceAndCell);
        }
        let (input_bias, hidden_bias) = (Some(input_bias), Some(hidden_bias));
        let gru = GruDirection { input_weight, hidden_weight, input_bias, hidden_bias, reverse };
        builder.gru(node, initial.first().copied(), &gru, LstmOutput::Sequence)
    })?;
    // An LSTM's cell state follows its last step.
    let state_rows = [if reverse { 0 } else { steps - 1 }, steps].into_iter().take(cell.states());
    let states = state_rows.map(|row| algebra.index(&rows, 1, row)).collect::<Result<_, _>>()?;
    Ok(Run { sequence: algebra.slice(&rows, 1, 0..steps, 1)?, states })
}
