//! What a plan's steps can compute: one module for each operator, behind the one interface [`Operate`].
//!
//! An operator's struct is its part of the plan format, so its fields change only with a new format version. The
//! kernels' own types are never stored.

mod activation;
mod interface;
mod matrix;
mod operand;
mod quantisation;
mod stencil;
mod waveform;

// Declared outside the macro, since rustfmt would not find them there.
pub mod attention;
pub mod colour;
pub mod convolution;
pub mod cwt;
pub mod dense;
pub mod dynamics;
pub mod elementwise;
pub mod fill;
pub mod gather;
pub mod group_norm;
pub mod gru;
pub mod harmonics;
pub mod integer_convolution;
pub mod load;
pub mod logarithm;
pub mod lstm;
pub mod mix_columns;
pub mod mix_rows;
pub mod peak;
pub mod periodogram;
pub mod pooling;
pub mod product;
pub mod samples;
pub mod slide;
pub mod softmax;
pub mod standardise;
pub mod stft;
pub mod total;
pub mod transpose;

pub use activation::Activation;
pub use corehum_kernels::network::{Call, Reach};
pub use interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
pub use matrix::Matrix;
pub use operand::{ALIGNMENT, Channels, Operand};
pub use quantisation::Quantisation;
use serde::{Deserialize, Serialize};
pub use stencil::{Pool, Stencil};
pub use waveform::{Level, Waveform};

/// Makes each operator a variant of [`Operator`].
macro_rules! operators {
    ($($module:ident::$name:ident,)+) => {
        $(
            pub use $module::$name;

            impl From<$name> for Operator {
                fn from(operator: $name) -> Self {
                    Self::$name(operator)
                }
            }
        )+

        /// Any operator. It dereferences to [`Operate`].
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Operator {
            $(#[doc = concat!("See [`", stringify!($name), "`].")] $name($name),)+
        }

        impl std::ops::Deref for Operator {
            type Target = dyn Operate;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$name(operator) => operator,)+
                }
            }
        }
    };
}

operators! {
    attention::Attention,
    colour::Colour,
    convolution::Convolution,
    cwt::Cwt,
    dense::Dense,
    dynamics::Dynamics,
    elementwise::Elementwise,
    fill::Fill,
    gather::Gather,
    group_norm::GroupNorm,
    gru::Gru,
    harmonics::Harmonics,
    integer_convolution::IntegerConvolution,
    load::Load,
    logarithm::Logarithm,
    lstm::Lstm,
    mix_columns::MixColumns,
    mix_rows::MixRows,
    peak::Peak,
    periodogram::Periodogram,
    pooling::Pooling,
    product::Product,
    samples::Samples,
    slide::Slide,
    softmax::Softmax,
    standardise::Standardise,
    stft::Stft,
    total::Total,
    transpose::Transpose,
}
