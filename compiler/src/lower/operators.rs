//! The kernels for each operator that computes something.

use corehum_engine::format::{Activation, Channels, Combine, Operation, Pool, Window};

use super::layout::{Axis, Layout, Roles};
use super::operands::Need;
use super::storage::{Border, Operand};
use super::{Job, Lowering, Parameters, in_order};
use crate::graph::{Affine, Conv, Lstm, Padding};

/// Time steps whose inputs an LSTM projects at once: enough to reuse the weights, and a multiple of every tile.
const LSTM_CHUNK: usize = 48;

impl<'g> Lowering<'g> {
    fn roles(&self, axis: usize) -> Roles {
        Roles::around(axis, self.node().shape.len())
    }

    pub(super) fn constant(&mut self, values: &'g [f32]) -> Layout {
        let (layout, output) = self.output(&in_order(&self.node().shape));
        self.emit(
            Operation::Load,
            [Some(&output), None, None],
            Parameters { weights: values, ..Parameters::default() },
        );
        layout
    }

    pub(super) fn conv(&mut self, conv: &'g Conv) -> Layout {
        let Conv { window, groups, activation, pool, padding, .. } = *conv;
        let roles = self.roles(conv.axis);
        let is_depthwise = groups > 1 && groups == conv.bias.len() && conv.weights.len() == groups * window.area();
        let need = if is_depthwise { Need::Adjacent } else { Need::Anywhere };
        let input = self.read(&self.input(0), &roles, need, Border { padding, fill: 0.0 });
        let residual = (self.node().inputs.len() > 1).then(|| self.read_adjacent(&self.input(1), &roles));
        let (layout, mut output) = self.output(&roles);
        if let Some(Pool::Sum(_)) = pool {
            output = self.accumulator(output, window.fits(0, input.rows));
        }
        let is_one_pixel =
            [input.rows, input.grid.width] == [1, 1] && groups == 1 && residual.is_none() && pool.is_none();
        let operation = if is_one_pixel {
            Operation::Dense(activation)
        } else {
            Operation::Convolve { window, groups, activation, pool }
        };
        self.emit(operation, [Some(&output), Some(&input), residual.as_ref()], parameters(conv));
        layout
    }

    /// Clears `output`, and returns it as the target that `rows` rows are summed into.
    fn accumulator(&mut self, mut output: Operand, rows: usize) -> Operand {
        self.emit(Operation::Fill(0.0), [Some(&output), None, None], Parameters::default());
        if output.rows == 1 {
            (output.rows, output.grid.row_stride) = (rows, 0);
        }
        output
    }

    pub(super) fn pool(&mut self, pool: Pool, padding: Padding) -> Layout {
        let (roles, fill) = (self.roles(0), if let Pool::Max(_) = pool { f32::MIN } else { 0.0 });
        let input = self.read(&self.input(0), &roles, Need::Adjacent, Border { padding, fill });
        let (layout, output) = self.output(&roles);
        self.emit(Operation::Pool(pool), [Some(&output), Some(&input), None], Parameters::default());
        layout
    }

    pub(super) fn mean(&mut self, reduced: &[usize]) -> Layout {
        let (source, shape) = (self.input(0), &self.node().shape);
        let mut kept: Vec<_> = (0..shape.len()).filter(|axis| !reduced.contains(axis)).collect();
        let preferred = self.preferred_channels(&source);
        let channels =
            kept.iter().position(|&axis| axis == preferred).or(kept.len().checked_sub(1)).map(|at| kept.remove(at));
        // The kernel sums the columns, and the rows too if no axis is left for them to keep.
        let (rows, columns) = if kept.is_empty() { reduced.split_at(1) } else { (&kept[..], reduced) };
        let roles = Roles([rows.to_vec(), columns.to_vec(), channels.into_iter().collect()]);

        let input = self.read_adjacent(&source, &roles);
        let (layout, output) = self.output(&roles);
        let output = self.accumulator(output, input.rows);
        let count: usize = reduced.iter().map(|&axis| source.axes[axis].len()).product();
        self.emit(
            Operation::Pool(Pool::Sum(1.0 / count as f32)),
            [Some(&output), Some(&input), None],
            Parameters::default(),
        );
        layout
    }

    pub(super) fn affine(&mut self, affine: &'g Affine) -> Layout {
        let (activation, (scale, shift)) = (affine.activation, affine.at(0));
        if affine.is_uniform() {
            let operation = Operation::Elementwise { combine: None, scale, shift, activation };
            return self.per_pixel(operation, self.preferred_channels(&self.input(0)), Parameters::default());
        }
        let depthwise =
            Operation::Convolve { window: Window::POINT, groups: affine.scale.len(), activation, pool: None };
        self.per_pixel(
            depthwise,
            affine.axis,
            Parameters { weights: &affine.scale, bias: &affine.shift, may_be_half: false },
        )
    }

    /// An operation from each pixel of the input to the same pixel of the output.
    pub(super) fn per_pixel(&mut self, operation: Operation, axis: usize, parameters: Parameters<'g>) -> Layout {
        let roles = self.roles(axis);
        let input = self.read_adjacent(&self.input(0), &roles);
        let (layout, output) = self.output(&roles);
        self.emit(operation, [Some(&output), Some(&input), None], parameters);
        layout
    }

    pub(super) fn combine(&mut self, combine: Combine, activation: Activation) -> Layout {
        let shape = &self.node().shape;
        let mut sides = [self.input(0), self.input(1)];
        sides.sort_by_key(|side| std::cmp::Reverse(side.shape().iter().product::<usize>()));
        let [larger, mut smaller] = sides.map(|side| side.broadcast(shape));
        let axis = self.preferred_channels(&larger);
        if let Axis::Even { len, stride: 0 } = &mut smaller.axes[axis] {
            *len = 1;
        }
        let roles = self.roles(axis);
        let (input, other) = (self.read_adjacent(&larger, &roles), self.read_adjacent(&smaller, &roles));
        let (layout, output) = self.output(&roles);
        let operation = Operation::Elementwise { combine: Some(combine), scale: 1.0, shift: 0.0, activation };
        self.emit(operation, [Some(&output), Some(&input), Some(&other)], Parameters::default());
        layout
    }

    pub(super) fn concatenate(&mut self, axis: usize) -> Layout {
        let roles = self.roles(axis);
        let (layout, whole) = self.output(&roles);
        let mut channel = 0;
        for index in 0..self.node().inputs.len() {
            let part = self.input(index);
            if let Some(operand) = self.storage.operand(&part, &roles) {
                self.storage.wish_for_home(&operand, self.current, roles.size(&self.node().shape), channel);
            }
            let mut target = whole.clone();
            target.place.offset += channel;
            target.grid.channels = Channels::Run(part.axes[axis].len());
            self.copy_into(&part, &roles, &target);
            channel += part.axes[axis].len();
        }
        layout
    }

    pub(super) fn lstm(&mut self, lstm: &'g Lstm) -> Layout {
        let (steps, gate_count) = (Roles::around(1, 2), lstm.projection.bias.len());
        let input = self.read(&self.input(0), &steps, Need::Anywhere, Border::default());
        let mut scratch = |shape: [usize; 2]| {
            let layout =
                self.storage.temporary(&self.graph.nodes[self.current].name, &shape, &steps, Border::default());
            self.fresh_operand(&layout, &steps)
        };
        let (gates, state) = (scratch([LSTM_CHUNK.min(input.rows), gate_count]), scratch([1, gate_count / 2]));
        let keeps_sequence = self.node().shape.len() == 2;
        let (layout, mut output) = self.output(&self.roles(usize::from(keeps_sequence)));
        if !keeps_sequence {
            output.grid.row_stride = 0;
        }

        self.emit(Operation::Fill(0.0), [Some(&state), None, None], Parameters::default());
        let linear =
            Operation::Convolve { window: Window::POINT, groups: 1, activation: Activation::Identity, pool: None };
        let project = self.kernel(linear, [Some(&gates), Some(&input), None], parameters(&lstm.projection));
        let recurrent = Parameters { weights: &lstm.recurrent, bias: &[], may_be_half: true };
        let recur = self.kernel(
            Operation::Lstm { reverse: lstm.reverse },
            [Some(&output), Some(&gates), Some(&state)],
            recurrent,
        );
        self.lowered.kernels[recur.kernel].fused = &[];

        let mut chunks: Vec<_> = (0..input.rows).step_by(LSTM_CHUNK).collect();
        if lstm.reverse {
            chunks.reverse();
        }
        for first in chunks {
            let rows = LSTM_CHUNK.min(input.rows - first);
            let (mut project, mut recur) = (Job { rows, ..project }, Job { rows, ..recur });
            project.places[1] = Some(input.place.after(first * input.grid.row_stride));
            recur.places[0] = Some(output.place.after(first * output.grid.row_stride));
            self.push(project);
            self.push(recur);
        }
        layout
    }
}

fn parameters(conv: &Conv) -> Parameters<'_> {
    Parameters { weights: &conv.weights, bias: &conv.bias, may_be_half: true }
}
