//! One layer of a description, as its operator's reader sees it.

mod tensors;

use corehum_files::toml_text::Table;
use serde::Deserialize;
use serde::de::DeserializeOwned;
pub use tensors::Tensors;

use crate::array::Array;
use crate::error::Error;
use crate::graph::{GraphBuilder, NodeId};

/// Adds a described layer to the graph.
pub type Reader = fn(&mut GraphBuilder, &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error>;

pub struct DescribedLayer<'a, 'file> {
    /// The keys that are the operator's own.
    pub table: Table<'a>,
    pub inputs: Vec<NodeId>,
    pub tensors: &'a mut Tensors<'file>,
    /// What its tensors' names start with.
    pub prefix: String,
}

impl<'file> DescribedLayer<'_, 'file> {
    pub fn keys<Keys: DeserializeOwned>(&mut self) -> Result<Keys, Error> {
        Ok(self.table.finish()?)
    }

    pub fn input(&self) -> Result<NodeId, Error> {
        self.fixed_inputs().map(|[input]| input)
    }

    pub fn fixed_inputs<const N: usize>(&self) -> Result<[NodeId; N], Error> {
        let wrong = |_| Error::new(format_args!("it has {} inputs; expected {N}", self.inputs.len()));
        self.inputs[..].try_into().map_err(wrong)
    }

    pub fn has_tensor(&self, suffix: &str) -> bool {
        self.tensors.contains(&self.tensor_name(suffix))
    }

    pub fn tensor(&mut self, suffix: &str) -> Result<Array<'file>, Error> {
        self.tensors.take(&self.tensor_name(suffix))
    }

    pub fn optional_tensor(&mut self, suffix: &str) -> Result<Option<Array<'file>>, Error> {
        self.has_tensor(suffix).then(|| self.tensor(suffix)).transpose()
    }

    fn tensor_name(&self, suffix: &str) -> String {
        if self.prefix.is_empty() { suffix.to_owned() } else { format!("{}.{suffix}", self.prefix) }
    }
}

/// Reads all of a layer's own keys into variables of the same names. Any other key is a mistake.
macro_rules! keys {
    ($layer:expr => { $($key:ident: $type:ty),+ $(,)? }) => {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Keys {
            $($key: $type),+
        }
        let Keys { $($key),+ } = $layer.keys()?;
    };
}
pub(crate) use keys;

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected one value or a list of them, without quotes around numbers or a minus sign on sizes"
)]
pub enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> From<OneOrMany<T>> for Vec<T> {
    fn from(values: OneOrMany<T>) -> Self {
        match values {
            OneOrMany::One(value) => vec![value],
            OneOrMany::Many(values) => values,
        }
    }
}
