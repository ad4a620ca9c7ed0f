//! One direction of a recurrent layer.

use corehum_engine::operators::Activation;

use crate::error::{Error, ensure};
use crate::onnx::algebra::Algebra;
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    Plain,
    /// Its gates are z, r and h. With `resets_last`, r multiplies the state's product with its weights, not the state.
    Gru {
        resets_last: bool,
    },
    /// Its gates are i, o, f and c.
    Lstm,
}

impl Cell {
    pub fn gates(self) -> usize {
        match self {
            Self::Plain => 1,
            Self::Gru { .. } => 3,
            Self::Lstm => 4,
        }
    }

    pub fn states(self) -> usize {
        if self == Self::Lstm { 2 } else { 1 }
    }

    fn usual_functions(self) -> Vec<Function> {
        let activations = match self {
            Self::Plain => &[Activation::Tanh][..],
            Self::Gru { .. } => &[Activation::Sigmoid, Activation::Tanh],
            Self::Lstm => &[Activation::Sigmoid, Activation::Tanh, Activation::Tanh],
        };
        activations.iter().copied().map(Function::Plain).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Plain(Activation),
    /// With its slope and its value at zero.
    HardSigmoid(f32, f32),
}

pub struct Direction {
    pub cell: Cell,
    pub reverse: bool,
    pub hidden: usize,
    /// For the input and for the hidden state, with a row for each unit of each gate.
    pub weights: [Value; 2],
    pub biases: [Value; 2],
    pub peepholes: Option<Value>,
    /// The hidden state and any cell state, as `[sequences, hidden]`.
    pub initial: Vec<Value>,
    pub functions: Vec<Function>,
    /// The limit on what the gates' functions are given.
    pub clip: Option<f32>,
}

/// What a direction gives.
pub struct Run {
    /// `[sequences, steps, hidden]`.
    pub sequence: Value,
    /// Like [`Direction::initial`], after the step that it takes last.
    pub states: Vec<Value>,
}

impl Direction {
    /// The direction with this `index`, for an input `x` of `[sequences, steps, features]`.
    pub fn read(
        algebra: &mut Algebra,
        call: &Call<'_>,
        cell: Cell,
        x: &Value,
        index: usize,
        reverse: bool,
    ) -> Result<Self, Error> {
        let ([sequences, _, features], [_, _, hidden]) = (x.lengths()?, call.input(2)?.lengths()?);
        let (rows, state_axis) = (cell.gates() * hidden, usize::from(call.flag("layout", false)));
        let mut own = |input: usize, axis: usize, shape: &[usize]| {
            let Some(all) = call.optional(input)? else { return algebra.filled(shape, Element::F32, 0.0) };
            let own = algebra.index(all, all.axis(axis as i64)?, index)?;
            ensure!(
                own.shape == shape,
                "its input {input} has shape {:?}; expected {shape:?} for each direction",
                all.shape
            );
            Ok(own)
        };
        let (weights, biases) = ([own(1, 0, &[rows, features])?, own(2, 0, &[rows, hidden])?], own(3, 0, &[2 * rows])?);
        let peepholes = Some(own(7, 0, &[3 * hidden])?).filter(|peepholes| !peepholes.is_all(0.0));
        let initial = (0..cell.states()).map(|state| own(5 + state, state_axis, &[sequences, hidden]));
        let initial = initial.collect::<Result<_, _>>()?;
        let biases = [algebra.slice(&biases, 0, 0..rows, 1)?, algebra.slice(&biases, 0, rows..2 * rows, 1)?];
        let (functions, clip) = (functions(call, cell, index)?, call.attribute("clip").map(|clip| clip.float));
        Ok(Self { cell, reverse, hidden, weights, biases, peepholes, initial, functions, clip })
    }

    /// Whether it is the LSTM or the GRU that PyTorch and Keras make by default.
    pub fn has_kernel(&self) -> bool {
        let is_usual = self.functions == self.cell.usual_functions() && self.clip.is_none() && self.peepholes.is_none();
        is_usual && matches!(self.cell, Cell::Lstm | Cell::Gru { resets_last: true })
    }
}

fn functions(call: &Call<'_>, cell: Cell, direction: usize) -> Result<Vec<Function>, Error> {
    let [mut alphas, mut betas] = ["activation_alpha", "activation_beta"]
        .map(|name| call.attribute(name).into_iter().flat_map(|numbers| numbers.floats.iter().copied()));
    let (Some(names), count) = (call.attribute("activations"), cell.usual_functions().len()) else {
        return Ok(cell.usual_functions());
    };
    let function = |name: &Vec<u8>| match &*String::from_utf8_lossy(name).to_lowercase() {
        "sigmoid" => Ok(Function::Plain(Activation::Sigmoid)),
        "tanh" => Ok(Function::Plain(Activation::Tanh)),
        "relu" => Ok(Function::Plain(Activation::Relu)),
        "hardsigmoid" => Ok(Function::HardSigmoid(alphas.next().unwrap_or(0.2), betas.next().unwrap_or(0.5))),
        other => Err(Error::new(format_args!("the activation {other:?} is not supported"))),
    };
    let all = names.texts.iter().map(function).collect::<Result<Vec<_>, _>>()?;
    all.chunks_exact(count).nth(direction).map(Vec::from).ok_or_else(|| Error::new("it names too few activations"))
}
