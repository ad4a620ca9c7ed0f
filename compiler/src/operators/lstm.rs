//! LSTMs.

use corehum_engine::operators::{self, Activation};
use serde::Deserialize;

use super::conv::Conv;
use crate::array::Array;
use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact};
use crate::graph::{GraphBuilder, NodeId};
use crate::int8::hidden_state_of;
use crate::lower::{Border, Job, Layout, Lower, Lowering, Need, Roles};

/// Time steps whose inputs are projected at once: enough to reuse the weights, and a multiple of every tile.
const CHUNK: usize = 48;
/// With fewer hidden units than this, rounding them at every step costs more than int8 weights save.
const FEWEST_IN_INT8: usize = 24;

/// One direction of one layer, over `[time, features]`. A node of one axis keeps only the final state.
#[derive(Debug)]
pub struct Lstm {
    /// From features to the gates i, f, g and o, with both of PyTorch's biases.
    pub projection: Conv,
    /// Ordered by hidden unit, then gate.
    recurrent: Vec<f32>,
    reverse: bool,
}

/// One direction of one layer of an LSTM, with its gates in PyTorch's order: i, f, g, o.
#[derive(Clone, Debug)]
pub struct LstmDirection<'a> {
    /// `[4 × hidden, features]`.
    pub input_weight: Array<'a>,
    /// `[4 × hidden, hidden]`.
    pub hidden_weight: Array<'a>,
    /// Any number of `[4 × hidden]`, which are summed.
    pub biases: Vec<Array<'a>>,
    /// Whether it runs from the last step to the first.
    pub reverse: bool,
}

/// What an LSTM gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LstmOutput {
    /// The hidden state at every step, as `[time, hidden]`.
    #[default]
    Sequence,
    /// The hidden state after the step that it takes last, as `[hidden]`.
    Final,
}

impl GraphBuilder {
    /// One direction of one layer of an LSTM, over `[time, features]` and from a state of zeros.
    pub fn lstm(&mut self, input: NodeId, direction: &LstmDirection<'_>, output: LstmOutput) -> Result<NodeId, Error> {
        let LstmDirection { input_weight, hidden_weight, biases, reverse } = direction;
        let &[time, features] = self.shape(input) else {
            return Err(Error::new(format_args!(
                "its input has shape {:?}; expected [time, features]",
                self.shape(input)
            )));
        };
        let (gates, weights) = input_weight.transposed_matrix(features)?;
        ensure!(
            gates.is_multiple_of(4),
            "tensor `{}` has {gates} rows; expected four for each hidden unit",
            input_weight.name()
        );
        let hidden = gates / 4;
        hidden_weight.shaped(&[gates, hidden])?;
        let mut bias = vec![0.0; gates];
        for part in biases {
            bias.iter_mut().zip(part.shaped(&[gates])?).for_each(|(sum, part)| *sum += part);
        }
        let (_, recurrent) = hidden_weight.transposed_matrix(hidden)?;
        let lstm = Lstm { projection: Conv::linear(1, weights, bias), recurrent, reverse: *reverse };
        self.push(lstm, &[input], if output == LstmOutput::Final { vec![hidden] } else { vec![time, hidden] })
    }
}

pub const READERS: &[(&str, Reader)] = &[("lstm", read_lstm)];

/// The layers and directions follow from the names of the tensors.
fn read_lstm(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { output: Option<LstmOutput> });
    let depth = 1 + (1..).take_while(|level| layer.has_tensor(&format!("weight_ih_l{level}"))).count();
    let directions = &["", "_reverse"][..1 + usize::from(layer.has_tensor("weight_ih_l0_reverse"))];
    // A model has all of its biases or none.
    let has_biases = layer.has_tensor("bias_ih_l0") || layer.has_tensor("bias_hh_l0");
    let biases: &[&str] = if has_biases { &["bias_ih", "bias_hh"] } else { &[] };

    let mut input = layer.input()?;
    for level in 0..depth {
        let output = output.filter(|_| level + 1 == depth).unwrap_or_default();
        let mut parts = Vec::new();
        for direction in directions {
            let suffix = format!("l{level}{direction}");
            let mut tensor = |kind: &str| layer.tensor(&format!("{kind}_{suffix}"));
            let direction = LstmDirection {
                input_weight: tensor("weight_ih")?,
                hidden_weight: tensor("weight_hh")?,
                biases: biases.iter().copied().map(tensor).collect::<Result<_, _>>()?,
                reverse: !direction.is_empty(),
            };
            parts.push(builder.part(&suffix, |builder| builder.lstm(input, &direction, output))?);
        }
        input = builder.concatenate(&parts, -1)?;
    }
    Ok(input)
}

impl Lower for Lstm {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let (steps, gate_count) = (Roles::around(1, 2), self.projection.bias.len());
        let input = lowering.read(&lowering.input(0), &steps, Need::Anywhere, Border::default());
        let gates = lowering.temporary(&[CHUNK.min(input.rows), gate_count], &steps);
        let state = lowering.temporary(&[1, gate_count / 2], &steps);
        let keeps_sequence = lowering.shape().len() == 2;
        let (layout, mut output) = lowering.output(&lowering.roles(usize::from(keeps_sequence)));
        if !keeps_sequence {
            output.operand.row_stride = 0;
        }

        lowering.clear(&state);
        let projection = self.projection.operator(lowering, &[&gates, &input])?;
        let project = lowering.layer(projection, &[&gates, &input]);
        let (hidden, reverse) = (gate_count / 4, self.reverse);
        let ranges =
            lowering.store.ranges(&hidden_state_of(lowering.name()), hidden).filter(|_| hidden >= FEWEST_IN_INT8);
        let (weights, quantisation) = match ranges {
            Some(ranges) => {
                let int8 = lowering.store.int8_weights(&self.recurrent, [1, gate_count], ranges)?;
                (int8.weights, Some(int8.quantisation))
            }
            None => (lowering.store.weights(&self.recurrent)?, None),
        };
        let recurrence = operators::Lstm {
            output: output.operand(),
            gates: gates.operand(),
            state: state.operand(),
            weights,
            quantisation,
            reverse,
        };
        let recur = lowering.helper(recurrence, &[&output, &gates, &state]);

        let mut chunks: Vec<_> = (0..input.rows).step_by(CHUNK).collect();
        if reverse {
            chunks.reverse();
        }
        for first in chunks {
            let rows = CHUNK.min(input.rows - first);
            lowering.push(Job { layer: project.layer, rows, places: vec![gates.place, input.row(first)] });
            lowering.push(Job { layer: recur.layer, rows, places: vec![output.row(first), gates.place, state.place] });
        }
        Ok(layout)
    }
}

impl Evaluate for Lstm {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        let (projected, sigmoid) =
            (self.projection.convolved(&inputs[0].to_image(1), None), |x| Activation::Sigmoid.exact(x));
        let (time, units) = (projected.shape[0], projected.shape[2] / 4);
        let (mut hidden, mut cell, mut outputs) = (vec![0.0; units], vec![0.0; units], vec![0.0; time * units]);
        for step in (0..time).map(|step| if self.reverse { time - 1 - step } else { step }) {
            let previous = hidden.clone();
            let gate = |column: usize| {
                let recurrent =
                    previous.iter().zip(self.recurrent.chunks(4 * units)).map(|(h, row)| h * f64::from(row[column]));
                projected.at(&[step, 0, column]) + recurrent.sum::<f64>()
            };
            for unit in 0..units {
                let [input, forget, candidate, output] = [0, 1, 2, 3].map(|kind| gate(kind * units + unit));
                cell[unit] = sigmoid(forget) * cell[unit] + sigmoid(input) * candidate.tanh();
                hidden[unit] = sigmoid(output) * cell[unit].tanh();
            }
            outputs[step * units..][..units].copy_from_slice(&hidden);
        }
        Exact { shape: shape.to_vec(), values: if shape.len() == 1 { hidden } else { outputs } }
    }
}
