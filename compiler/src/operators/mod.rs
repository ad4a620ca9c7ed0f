//! The graph's operators. Each module holds all that the compiler knows of its own: the builder's methods, the keys and
//! tensors in a description, the lowering, and the naive formula.

mod activation;
mod arithmetic;
mod conv;
mod conv_transpose;
mod einsum;
mod frames;
mod group_norm;
mod interpolate;
mod lstm;
mod normalise;
mod pool;
mod product;
mod rearrange;
mod recurrence;
mod reduce;
mod resample;
mod sliding;
mod statistics;

pub(crate) use activation::Affine;
pub(crate) use arithmetic::{Combination, Constant};
pub(crate) use conv::Conv;
pub(crate) use conv_transpose::filter_of;
pub use interpolate::Interpolation;
pub use lstm::{GruDirection, LstmDirection};
pub use normalise::BatchNorm;
pub(crate) use normalise::Softmax;
pub(crate) use pool::PoolOp;
pub(crate) use product::{Attention, MatMul, matrix_shape};
pub(crate) use rearrange::{Concatenate, Reshape, Slice, Transpose};
pub use recurrence::LstmOutput;
pub(crate) use recurrence::Recurrence;
pub(crate) use reduce::Mean;
pub use resample::PadMode;
pub(crate) use resample::ZeroPadded;
pub use sliding::{PaddingRule, Sliding};

use crate::described::{DescribedLayer, Reader};
use crate::error::Error;
use crate::graph::{GraphBuilder, NodeId};

/// Each `op` of a description, with its reader.
const READERS: &[&[(&str, Reader)]] = &[
    activation::READERS,
    arithmetic::READERS,
    conv::READERS,
    conv_transpose::READERS,
    einsum::READERS,
    group_norm::READERS,
    interpolate::READERS,
    lstm::READERS,
    normalise::READERS,
    pool::READERS,
    product::READERS,
    rearrange::READERS,
    reduce::READERS,
    resample::READERS,
    statistics::READERS,
];

/// Adds a described layer whose operator is called `op`.
pub(crate) fn read(op: &str, builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    let (mut readers, activations) = (READERS.iter().copied().flatten(), corehum_engine::operators::Activation::NAMED);
    if let Some(&(_, activation)) = activations.iter().find(|(name, _)| *name == op) {
        return builder.activate(layer.input()?, activation);
    }
    let known = readers.clone().map(|(name, _)| *name).chain(activations.iter().map(|(name, _)| *name));
    let (_, reader) = readers.find(|(name, _)| *name == op).ok_or_else(|| Error::unknown("operator", op, known))?;
    reader(builder, layer)
}
