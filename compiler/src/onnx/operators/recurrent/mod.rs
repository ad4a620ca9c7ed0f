//! LSTMs, GRUs and plain recurrent layers.

mod direction;
mod fused;
mod unrolled;

use direction::{Cell, Direction, Run};

use super::Operator::Many;
use super::Table;
use crate::error::{Error, ensure};
use crate::onnx::algebra::Algebra;
use crate::onnx::call::Call;
use crate::onnx::value::Value;

pub const OPERATORS: Table = &[
    (
        "GRU",
        Many(|algebra, call| layer(algebra, call, Cell::Gru { resets_last: call.flag("linear_before_reset", false) })),
    ),
    ("LSTM", Many(|algebra, call| layer(algebra, call, Cell::Lstm))),
    ("RNN", Many(|algebra, call| layer(algebra, call, Cell::Plain))),
];

/// The hidden state at every step, and then each state after the last step.
fn layer(algebra: &mut Algebra, call: &Call<'_>, cell: Cell) -> Result<Vec<Value>, Error> {
    call.ignore(&["hidden_size"]);
    ensure!(!call.flag("input_forget", false), "`input_forget` is not supported");
    let directions: [(_, &[bool]); 3] =
        [("forward", &[false]), ("reverse", &[true]), ("bidirectional", &[false, true])];
    let (reversals, is_batch_first) = (call.choice("direction", &directions)?, call.flag("layout", false));
    let x = algebra.swap_axes(call.input(0)?, [0, (!is_batch_first).into()])?;
    let [_, steps, _] = x.lengths()?;
    let are_whole = call.optional(4)?.is_none_or(|lengths| lengths.is_all(steps as f64));
    ensure!(are_whole && x.size() > 0, "sequences of differing or unknown lengths are not supported");

    let mut runs = Vec::new();
    for (index, &reverse) in reversals.iter().enumerate() {
        let direction = Direction::read(algebra, call, cell, &x, index, reverse)?;
        let run = if direction.has_kernel() { fused::run } else { unrolled::run };
        runs.push(run(algebra, call, &direction, &x)?);
    }
    let sequences: Vec<_> = runs.iter().map(|run: &Run| run.sequence.clone()).collect();
    let sequence = algebra.stack(&sequences, 2)?;
    let mut outputs = vec![if is_batch_first { sequence } else { algebra.transpose(&sequence, &[1, 2, 0, 3])? }];
    for state in 0..cell.states() {
        let finals: Vec<_> = runs.iter().map(|run| run.states[state].clone()).collect();
        outputs.push(algebra.stack(&finals, is_batch_first.into())?);
    }
    Ok(outputs)
}
