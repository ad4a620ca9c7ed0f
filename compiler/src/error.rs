//! Why a model cannot be compiled.

use std::fmt::Display;

/// Why a model cannot be compiled. The message names the culprit and says what was expected.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model file is a plain `state_dict`, and no description came with it.
    #[error("the model file holds no description; name one with --arch lightdd, --arch cwt-cnn or --spec FILE")]
    NoDescription,
    /// Int8 weights were asked for, but neither the options nor the model file has ranges.
    #[error(
        "int8 weights need the ranges of each layer's input, and this model carries none; \
         add --recordings FOLDER, or in Python pass `recordings` or `examples` to `corehum.Model`"
    )]
    NoRanges,
    /// The description is not valid TOML, or has a key or a value that is wrong.
    #[error(transparent)]
    Description(#[from] corehum_files::toml_text::Mistake),
    /// Something else is wrong with the description, the tensors or the options.
    #[error("{0}")]
    Model(String),
    /// The engine would refuse the plan, as when it is past a limit.
    #[error(transparent)]
    Engine(#[from] corehum_engine::Error),
}

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self::Model(message.to_string())
    }

    /// Says that there is no `kind` called `name`, and which of the `known` names is nearest.
    pub(crate) fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(format_args!("unknown {kind} `{name}`{}", corehum_files::toml_text::suggestion(name, known)))
    }

    /// Says where the error arose.
    pub(crate) fn within(self, place: impl Display) -> Self {
        Self::new(format_args!("{place}: {self}"))
    }
}

/// Returns an [`Error::Model`] with the given message unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Error::Model(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
