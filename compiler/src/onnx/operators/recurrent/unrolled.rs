//! Any other recurrent layer, written out a step at a time.

use corehum_engine::operators::Activation;

use super::direction::{Cell, Direction, Function, Run};
use crate::error::Error;
use crate::onnx::algebra::Algebra;
use crate::onnx::call::Call;
use crate::onnx::operators::activation::hard_sigmoid;
use crate::onnx::value::Value;

pub fn run(algebra: &mut Algebra, _: &Call<'_>, direction: &Direction, x: &Value) -> Result<Run, Error> {
    let mut stepper = Stepper { algebra, direction };
    let (projected, steps) = (stepper.project(0, x, 0..direction.cell.gates())?, x.shape[1]);
    let (mut states, mut sequence) = (direction.initial.clone(), Vec::new());
    for turn in 0..steps {
        let input = stepper.algebra.index(&projected, 1, if direction.reverse { steps - 1 - turn } else { turn })?;
        states = match direction.cell {
            Cell::Plain => vec![stepper.plain(&input, &states[0])?],
            Cell::Gru { resets_last } => vec![stepper.gru(&input, &states[0], resets_last)?],
            Cell::Lstm => stepper.lstm(&input, &states[0], &states[1])?,
        };
        sequence.push(states[0].clone());
    }
    if direction.reverse {
        sequence.reverse();
    }
    Ok(Run { sequence: algebra.stack(&sequence, 1)?, states })
}

struct Stepper<'a> {
    algebra: &'a mut Algebra,
    direction: &'a Direction,
}

type Gates = std::ops::Range<usize>;

impl Stepper<'_> {
    fn plain(&mut self, input: &Value, hidden: &Value) -> Result<Value, Error> {
        let sums = self.sums(input, hidden, 0..1)?;
        self.apply(0, &sums)
    }

    fn gru(&mut self, input: &Value, hidden: &Value, resets_last: bool) -> Result<Value, Error> {
        let sums = self.sums(input, hidden, 0..2)?;
        let gates = self.apply(0, &sums)?;
        let (update, reset) = (self.part(&gates, 1, 0..1)?, self.part(&gates, 1, 1..2)?);
        let recurrent = if resets_last {
            let projected = self.project(1, hidden, 2..3)?;
            self.algebra.multiply(&projected, &reset)?
        } else {
            let kept = self.algebra.multiply(hidden, &reset)?;
            self.project(1, &kept, 2..3)?
        };
        let own_input = self.part(input, 1, 2..3)?;
        let sum = self.algebra.add(&recurrent, &own_input)?;
        let candidate = self.apply(1, &sum)?;
        let difference = self.algebra.subtract(hidden, &candidate)?;
        let kept = self.algebra.multiply(&difference, &update)?;
        self.algebra.add(&kept, &candidate)
    }

    fn lstm(&mut self, input: &Value, hidden: &Value, cell: &Value) -> Result<Vec<Value>, Error> {
        let sums = self.sums(input, hidden, 0..4)?;
        let (admit, forget) = (self.gate(&sums, 0, cell)?, self.gate(&sums, 2, cell)?);
        let candidate = self.part(&sums, 1, 3..4)?;
        let candidate = self.apply(1, &candidate)?;
        let (kept, added) = (self.algebra.multiply(cell, &forget)?, self.algebra.multiply(&candidate, &admit)?);
        let cell = self.algebra.add(&kept, &added)?;
        let (show, squashed) = (self.gate(&sums, 1, &cell)?, self.apply_unclipped(2, &cell)?);
        Ok(vec![self.algebra.multiply(&squashed, &show)?, cell])
    }

    /// One of an LSTM's gates, which may peep at the `cell`.
    fn gate(&mut self, sums: &Value, gate: usize, cell: &Value) -> Result<Value, Error> {
        let mut sum = self.part(sums, 1, gate..gate + 1)?;
        if let Some(peepholes) = &self.direction.peepholes {
            let weights = self.part(peepholes, 0, gate..gate + 1)?;
            let seen = self.algebra.multiply(cell, &weights)?;
            sum = self.algebra.add(&sum, &seen)?;
        }
        self.apply(0, &sum)
    }

    /// What the projected `input` and the `hidden` state give to these gates together.
    fn sums(&mut self, input: &Value, hidden: &Value, gates: Gates) -> Result<Value, Error> {
        let (input, recurrent) = (self.part(input, 1, gates.clone())?, self.project(1, hidden, gates)?);
        self.algebra.add(&recurrent, &input)
    }

    /// What `x` gives to these gates, through the weights of the input (0) or of the hidden state (1).
    fn project(&mut self, side: usize, x: &Value, gates: Gates) -> Result<Value, Error> {
        let weights = self.part(&self.direction.weights[side], 0, gates.clone())?;
        let (weights, bias) =
            (self.algebra.swap_axes(&weights, [0, 1])?, self.part(&self.direction.biases[side], 0, gates)?);
        let product = self.algebra.matmul(x, &weights)?;
        self.algebra.add(&product, &bias)
    }

    fn part(&mut self, value: &Value, axis: usize, gates: Gates) -> Result<Value, Error> {
        self.algebra.slice(value, axis, gates.start * self.direction.hidden..gates.end * self.direction.hidden, 1)
    }

    fn apply(&mut self, function: usize, x: &Value) -> Result<Value, Error> {
        let clipped = self.direction.clip.map(|limit| self.algebra.activate(x, Activation::Clamp(-limit, limit)));
        self.apply_unclipped(function, clipped.transpose()?.as_ref().unwrap_or(x))
    }

    fn apply_unclipped(&mut self, function: usize, x: &Value) -> Result<Value, Error> {
        match self.direction.functions[function] {
            Function::Plain(activation) => self.algebra.activate(x, activation),
            Function::HardSigmoid(alpha, beta) => hard_sigmoid(self.algebra, x, alpha, beta),
        }
    }
}
