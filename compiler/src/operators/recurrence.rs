//! What LSTMs and GRUs share: their node, its lowering, and its naive formula.

use corehum_engine::limits;
use corehum_engine::operators::{self, Activation, Channels, Gather, Operator};
use serde::Deserialize;

use super::conv::Conv;
use crate::error::Error;
use crate::exact::{Evaluate, Exact};
use crate::int8::{ChannelRange, hidden_state_of};
use crate::lower::{Border, Job, Layout, Lower, Lowering, Need, Roles, View};

/// Time steps whose inputs are projected at once: enough to reuse the weights, and a multiple of every tile.
const CHUNK: usize = 48;
/// With fewer hidden units than this, rounding them at every step costs more than int8 weights save.
const FEWEST_IN_INT8: usize = 24;

/// What an LSTM or a GRU gives. If its input has an axis of sequences first, so has its result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LstmOutput {
    /// The hidden state at every step, as `[time, hidden]`.
    #[default]
    Sequence,
    /// The hidden state after the step that it takes last, as `[hidden]`.
    Final,
    /// The sequence and then an LSTM's final cell state, as `[time + 1, hidden]`.
    SequenceAndCell,
}

/// How the gates make the next state.
#[derive(Debug)]
pub enum Cell {
    /// The gates are i, f, g and o.
    Lstm,
    /// The gates are r, z and n. This bias is added to the recurrent product of n before r scales it.
    Gru(Vec<f32>),
}

impl Cell {
    /// How many gates it has, and how many states.
    pub fn counts(&self) -> [usize; 2] {
        match self {
            Self::Lstm => [4, 2],
            Self::Gru(_) => [3, 1],
        }
    }
}

/// One direction of one layer, over `[time, features]` or `[sequences, time, features]`.
///
/// Any further inputs are its initial states, each of which is `[sequences, hidden]`. By default they are zeros.
#[derive(Debug)]
pub struct Recurrence {
    pub cell: Cell,
    /// From features to the gates, with every bias that is simply added to them.
    pub projection: Conv,
    /// Ordered by hidden unit, then gate.
    pub recurrent: Vec<f32>,
    pub reverse: bool,
    pub output: LstmOutput,
}

impl Recurrence {
    pub fn units(&self) -> usize {
        self.recurrent.len() / self.projection.bias.len()
    }

    /// The plan's operator for the output, the gates and the state.
    fn operator(&self, lowering: &mut Lowering<'_>, views: [&View; 3]) -> Result<Operator, Error> {
        let ranges = lowering.store.ranges(&hidden_state_of(lowering.name()), self.units());
        let (weights, quantisation) = match ranges.filter(|_| self.units() >= FEWEST_IN_INT8) {
            Some(ranges) => {
                let ranges: Vec<_> = ranges.iter().map(ChannelRange::for_hidden_unit).collect();
                let int8 = lowering.store.int8_weights(&self.recurrent, [1, self.projection.bias.len()], &ranges)?;
                (int8.weights, Some(int8.quantisation))
            }
            None => (lowering.store.weights(&self.recurrent)?, None),
        };
        let [output, gates, state] = views.map(View::operand);
        let recurrence = operators::Lstm { output, gates, state, weights, quantisation, reverse: self.reverse };
        Ok(match &self.cell {
            Cell::Lstm => recurrence.into(),
            Cell::Gru(bias) => operators::Gru { recurrence, bias: lowering.store.exact(bias)? }.into(),
        })
    }

    /// The hidden state, or an LSTM's cell state, among its `states`.
    fn state(&self, states: &View, index: usize) -> View {
        let mut state = View { place: states.place.after(index * self.units()), ..states.clone() };
        state.operand.channels = Channels::Run(self.units());
        state
    }

    /// Adds the jobs that give `states` their first values for `sequence`.
    fn start(&self, lowering: &mut Lowering<'_>, states: &View, sequence: usize) {
        if lowering.input_count() == 1 {
            lowering.clear(states);
        }
        for index in 1..lowering.input_count() {
            let initial = lowering.input(index).sliced(0, sequence, 1, 1);
            lowering.copy_into(&initial, &Roles::around(1, 2), &self.state(states, index - 1));
        }
    }
}

impl Lower for Recurrence {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        // A kernel takes a step for each row, so the sequences are the columns.
        let (source, flat) = (lowering.input(0), Roles::around(1, 2));
        let (time, last) = (source.axes.len() - 2, lowering.shape().len() - 1);
        let steps = Roles([vec![time], (0..time).collect(), vec![time + 1]]);
        let input = lowering.read(&source, &steps, Need::Anywhere, Border::default());
        let (length, sequences) = (input.rows, input.operand.width);
        limits::LAYERS.check(sequences)?;
        limits::STEPS.check(sequences * length.div_ceil(CHUNK))?;
        let gates = lowering.temporary(&[CHUNK.min(length), self.projection.bias.len()], &flat);
        let states = lowering.temporary(&[1, self.cell.counts()[1] * self.units()], &flat);
        let (layout, _) = lowering.output(&lowering.roles(last));
        let output = if self.output == LstmOutput::Final {
            let finals = lowering.fresh_view(&layout, &Roles([Vec::new(), (0..time).collect(), vec![last]]));
            finals.part([0, 0], [0, 1], [length, sequences])
        } else {
            lowering.fresh_view(&layout, &steps)
        };

        let column = |view: &View, row, sequence| view.part([row, sequence], [1, 1], [length - row.min(length - 1), 1]);
        let (first_input, first_output) = (column(&input, 0, 0), column(&output, 0, 0));
        let projection = self.projection.operator(lowering, &[&gates, &first_input])?;
        let project = lowering.layer(projection, &[&gates, &first_input]).layer;
        let recurrence = self.operator(lowering, [&first_output, &gates, &states])?;
        let recur = lowering.helper(recurrence, &[&first_output, &gates, &states]).layer;

        let mut chunks: Vec<_> = (0..length).step_by(CHUNK).collect();
        if self.reverse {
            chunks.reverse();
        }
        for sequence in 0..sequences {
            self.start(lowering, &states, sequence);
            for &first in &chunks {
                let (rows, [from, to]) =
                    (CHUNK.min(length - first), [&input, &output].map(|all| column(all, first, sequence)));
                lowering.push(Job { layer: project, rows, places: vec![gates.place, from.place] });
                lowering.push(Job { layer: recur, rows, places: vec![to.place, gates.place, states.place] });
            }
            if self.output == LstmOutput::SequenceAndCell {
                let (cell, target) = (self.state(&states, 1), column(&output, length, sequence));
                let copy =
                    lowering.helper(Gather { output: target.operand(), input: cell.operand() }, &[&target, &cell]);
                lowering.push(copy);
            }
        }
        Ok(layout)
    }
}

impl Recurrence {
    /// Takes one step, given its projected inputs. The `state` is the hidden one, and then any cell state.
    fn advance(&self, projected: &[f64], state: &mut [f64]) {
        let (units, sigmoid) = (self.units(), |x| Activation::Sigmoid.exact(x));
        let rows = || state.iter().zip(self.recurrent.chunks(projected.len()));
        let sums =
            Vec::from_iter((0..projected.len()).map(|at| rows().map(|(h, row)| h * f64::from(row[at])).sum::<f64>()));
        for unit in 0..units {
            let gate = |index: usize| projected[index * units + unit] + sums[index * units + unit];
            match &self.cell {
                Cell::Lstm => {
                    state[units + unit] = sigmoid(gate(1)) * state[units + unit] + sigmoid(gate(0)) * gate(2).tanh();
                    state[unit] = sigmoid(gate(3)) * state[units + unit].tanh();
                }
                Cell::Gru(bias) => {
                    let (last, kept) = (2 * units + unit, sigmoid(gate(1)));
                    let candidate = (projected[last] + sigmoid(gate(0)) * (sums[last] + f64::from(bias[unit]))).tanh();
                    state[unit] = kept * state[unit] + (1.0 - kept) * candidate;
                }
            }
        }
    }
}

impl Evaluate for Recurrence {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        let (units, gates, features) = (self.units(), self.projection.bias.len(), self.projection.axis);
        let (time, projected) =
            (inputs[0].shape[features - 1], self.projection.convolved(&inputs[0].to_image(features), None));
        let mut values = Vec::new();
        for (sequence, projected) in projected.values.chunks(time * gates).enumerate() {
            let initial = inputs[1..].iter().flat_map(|state| &state.values[sequence * units..][..units]);
            let (mut state, mut outputs): (Vec<_>, _) = (initial.copied().collect(), vec![0.0; time * units]);
            state.resize(2 * units, 0.0);
            for step in (0..time).map(|step| if self.reverse { time - 1 - step } else { step }) {
                self.advance(&projected[step * gates..][..gates], &mut state);
                outputs[step * units..][..units].copy_from_slice(&state[..units]);
            }
            values.extend(if self.output == LstmOutput::Final { &state[..units] } else { &outputs });
            values.extend(state[units..].iter().filter(|_| self.output == LstmOutput::SequenceAndCell));
        }
        Exact { shape: shape.to_vec(), values }
    }
}
