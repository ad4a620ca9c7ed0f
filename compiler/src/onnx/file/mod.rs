//! The ONNX file format: its messages, and the numbers of the tensors that it stores.

mod census;
mod external;
pub mod schema;
mod stored;

use std::ops::RangeInclusive;

use corehum_engine::limits;
use prost::Message;
pub use stored::Reader;

use crate::error::{Error, ensure};

/// The versions of the standard operators that the importer knows.
const OPSETS: RangeInclusive<i64> = 7..=29;

/// Whether a file that starts with these bytes is an ONNX model.
pub fn is_onnx(start: &[u8]) -> bool {
    // ONNX has no magic number, but its first field is a small version number. The length at the start of a safetensors
    // file can look like that, and is told apart by the brace that follows it.
    matches!(start, [0x08, 1..=0x7f, ..]) && !matches!(start, [_, _, _, _, 0, 0, 0, 0, b'{', ..])
}

/// A parsed file.
pub struct File {
    pub graph: schema::Graph,
    pub functions: Vec<schema::Function>,
    /// The version of the standard operators.
    pub opset: i64,
    metadata: Vec<schema::Entry>,
}

impl File {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        limits::FILE_BYTES.check(bytes.len())?;
        census::check(bytes)?;
        let model = schema::Model::decode(bytes).map_err(damaged)?;
        let graph = model.graph.ok_or_else(|| damaged("it has no graph"))?;
        ensure!(!model.opsets.is_empty(), "{}", damaged("it names no opset"));
        let standard = model.opsets.iter().find(|opset| schema::is_standard(&opset.domain));
        let ([oldest, newest], opset) = ([*OPSETS.start(), *OPSETS.end()], standard.map(|opset| opset.version));
        let opset = opset.unwrap_or(newest);
        ensure!(
            OPSETS.contains(&opset),
            "the model has opset {opset}; expected {oldest} to {newest}. `onnx.version_converter` can change it"
        );
        Ok(Self { graph, functions: model.functions, opset, metadata: model.metadata })
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        schema::Entry::find(&self.metadata, key)
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format_args!("not a whole ONNX file: {cause}"))
}
