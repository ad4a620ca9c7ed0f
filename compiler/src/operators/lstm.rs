//! LSTMs and GRUs, as models state them.

use super::conv::Conv;
use super::recurrence::{Cell, LstmOutput, Recurrence};
use crate::array::{Array, size_of_shape};
use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::graph::{GraphBuilder, NodeId};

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

/// One direction of one layer of a GRU, with its gates in PyTorch's order: r, z, n. As there, r scales the recurrent
/// product of n together with its bias.
#[derive(Clone, Debug)]
pub struct GruDirection<'a> {
    /// `[3 × hidden, features]`.
    pub input_weight: Array<'a>,
    /// `[3 × hidden, hidden]`.
    pub hidden_weight: Array<'a>,
    /// `[3 × hidden]`.
    pub input_bias: Option<Array<'a>>,
    /// `[3 × hidden]`.
    pub hidden_bias: Option<Array<'a>>,
    /// Whether it runs from the last step to the first.
    pub reverse: bool,
}

impl GraphBuilder {
    /// One direction of one layer of an LSTM, over `[time, features]` and from a state of zeros. The input may have an
    /// axis of sequences first.
    pub fn lstm(&mut self, input: NodeId, direction: &LstmDirection<'_>, output: LstmOutput) -> Result<NodeId, Error> {
        self.lstm_from(input, None, direction, output)
    }

    /// Like [`Self::lstm`], from an `initial` hidden and cell state. Each is one for all sequences, or one for each.
    pub fn lstm_from(
        &mut self,
        input: NodeId,
        initial: Option<[NodeId; 2]>,
        direction: &LstmDirection<'_>,
        output: LstmOutput,
    ) -> Result<NodeId, Error> {
        let LstmDirection { input_weight, hidden_weight, biases, reverse } = direction;
        let mut lstm = self.unbiased(input, Cell::Lstm, [input_weight, hidden_weight], *reverse, output)?;
        for part in biases {
            add_to(&mut lstm.projection.bias, part.shaped(&input_weight.shape()[..1])?);
        }
        self.recur(lstm, input, initial.as_slice().as_flattened())
    }

    /// Like [`Self::lstm_from`], for a GRU, which has no cell state.
    pub fn gru(
        &mut self,
        input: NodeId,
        initial: Option<NodeId>,
        direction: &GruDirection<'_>,
        output: LstmOutput,
    ) -> Result<NodeId, Error> {
        ensure!(output != LstmOutput::SequenceAndCell, "a GRU has no cell state");
        let GruDirection { input_weight, hidden_weight, input_bias, hidden_bias, reverse } = direction;
        let mut gru = self.unbiased(input, Cell::Gru(Vec::new()), [input_weight, hidden_weight], *reverse, output)?;
        let gates = gru.projection.bias.len();
        let mut hidden_bias = Array::vector_or(hidden_bias.as_ref(), gates, 0.0)?;
        gru.cell = Cell::Gru(hidden_bias.split_off(gates / 3 * 2));
        gru.projection.bias = Array::vector_or(input_bias.as_ref(), gates, 0.0)?;
        add_to(&mut gru.projection.bias, &hidden_bias);
        self.recur(gru, input, initial.as_slice())
    }

    /// The recurrence that these weights make over `input`, with biases of zero.
    fn unbiased(
        &self,
        input: NodeId,
        cell: Cell,
        [input_weight, hidden_weight]: [&Array<'_>; 2],
        reverse: bool,
        output: LstmOutput,
    ) -> Result<Recurrence, Error> {
        let (shape, [count, _]) = (self.shape(input), cell.counts());
        ensure!(matches!(shape.len(), 2 | 3), "its input has shape {shape:?}; expected [time, features]");
        let (gates, weights) = input_weight.transposed_matrix(shape[shape.len() - 1])?;
        let (name, each) = (input_weight.name(), if count == 4 { "four" } else { "three" });
        ensure!(gates.is_multiple_of(count), "tensor `{name}` has {gates} rows; expected {each} for each hidden unit");
        hidden_weight.shaped(&[gates, gates / count])?;
        let (_, recurrent) = hidden_weight.transposed_matrix(gates / count)?;
        let projection = Conv::linear(shape.len() - 1, weights, vec![0.0; gates]);
        Ok(Recurrence { cell, projection, recurrent, reverse, output })
    }

    fn recur(&mut self, recurrence: Recurrence, input: NodeId, initial: &[NodeId]) -> Result<NodeId, Error> {
        let (mut shape, units) = (self.shape(input).to_vec(), recurrence.units());
        let (time, mut inputs) = (shape.len() - 2, vec![input]);
        for &state in initial {
            let (given, wanted) = (self.shape(state), [size_of_shape(&shape[..time]), units]);
            ensure!(given[given.len() - 1] == units, "an initial state has shape {given:?}; expected {units} values");
            let rows = self.reshape(state, &[-1, units as isize])?;
            inputs.push(self.broadcast(rows, &wanted)?);
        }
        shape[time + 1] = units;
        match recurrence.output {
            LstmOutput::Sequence => {}
            LstmOutput::Final => _ = shape.remove(time),
            LstmOutput::SequenceAndCell => shape[time] += 1,
        }
        self.push(recurrence, &inputs, shape)
    }
}

fn add_to(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

pub const READERS: &[(&str, Reader)] = &[
    ("gru", |builder, layer| read_stack(builder, layer, &Cell::Gru(Vec::new()))),
    ("lstm", |builder, layer| read_stack(builder, layer, &Cell::Lstm)),
];

/// The layers and directions follow from the names of the tensors. Each initial state has a row for each of both.
fn read_stack(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>, cell: &Cell) -> Result<NodeId, Error> {
    keys!(layer => { output: Option<LstmOutput> });
    let depth = 1 + (1..).take_while(|level| layer.has_tensor(&format!("weight_ih_l{level}"))).count();
    let directions = &["", "_reverse"][..1 + usize::from(layer.has_tensor("weight_ih_l0_reverse"))];
    // A model has all of its biases or none.
    let has_biases = layer.has_tensor("bias_ih_l0") || layer.has_tensor("bias_hh_l0");

    let (mut input, states) = (layer.inputs[0], layer.inputs[1..].to_vec());
    let (count, rows) = (1 + cell.counts()[1], depth * directions.len());
    ensure!([1, count].contains(&layer.inputs.len()), "it has {} inputs; expected 1 or {count}", layer.inputs.len());
    for shape in states.iter().map(|&state| builder.shape(state)) {
        ensure!(shape.len() > 1 && shape[0] == rows, "an initial state has shape {shape:?}; expected [{rows}, hidden]");
    }
    for level in 0..depth {
        let output = output.filter(|_| level + 1 == depth).unwrap_or_default();
        let mut parts = Vec::new();
        for (row, direction) in (level * directions.len()..).zip(directions) {
            let (suffix, reverse) = (format!("l{level}{direction}"), !direction.is_empty());
            let mut tensor = |kind: &str| layer.tensor(&format!("{kind}_{suffix}"));
            let (input_weight, hidden_weight) = (tensor("weight_ih")?, tensor("weight_hh")?);
            let mut bias = |kind| has_biases.then(|| tensor(kind)).transpose();
            let (input_bias, hidden_bias) = (bias("bias_ih")?, bias("bias_hh")?);
            let initial = states.iter().map(|&state| builder.slice_range(state, 0, row..row + 1, 1));
            let initial = initial.collect::<Result<Vec<_>, _>>()?;
            parts.push(builder.part(&suffix, |builder| match cell {
                Cell::Lstm => {
                    let biases = input_bias.into_iter().chain(hidden_bias).collect();
                    let direction = LstmDirection { input_weight, hidden_weight, biases, reverse };
                    builder.lstm_from(input, initial.try_into().ok(), &direction, output)
                }
                Cell::Gru(_) => {
                    let direction = GruDirection { input_weight, hidden_weight, input_bias, hidden_bias, reverse };
                    builder.gru(input, initial.first().copied(), &direction, output)
                }
            })?);
        }
        input = builder.concatenate(&parts, -1)?;
    }
    Ok(input)
}
