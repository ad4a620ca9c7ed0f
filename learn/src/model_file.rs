//! Adding what was learnt to a safetensors model.

use std::collections::BTreeMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use crate::error::Error;

/// A tensor to add.
pub(crate) struct Added {
    pub name: String,
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

/// A copy of `model` without the tensors that are `outdated`, and with `added` and `metadata`.
pub(crate) fn amended<'a>(
    model: &[u8],
    outdated: impl Fn(&str) -> bool,
    added: Vec<Added>,
    metadata: impl IntoIterator<Item = (&'a str, String)>,
) -> Result<Vec<u8>, Error> {
    let amend = || -> Result<_, SafeTensorError> {
        let mut tensors: BTreeMap<_, _> = SafeTensors::deserialize(model)?.tensors().into_iter().collect();
        tensors.retain(|name, _| !outdated(name));
        for Added { name, shape, values } in &added {
            tensors.insert(name.clone(), TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values))?);
        }
        let mut all = SafeTensors::read_metadata(model)?.1.metadata().clone().unwrap_or_default();
        all.extend(metadata.into_iter().map(|(key, text)| (key.to_owned(), text)));
        safetensors::serialize(tensors, Some(all))
    };
    let amended = amend().and_then(with_sorted_header);
    amended.map_err(|error| Error::new(format_args!("not a whole safetensors file: {error}")))
}

/// The metadata is written in a hash map's order, and the same input should give the same bytes.
fn with_sorted_header(mut file: Vec<u8>) -> Result<Vec<u8>, SafeTensorError> {
    let (len, _) = SafeTensors::read_metadata(&file)?;
    let header = &mut file[size_of::<u64>()..][..len];
    let mut keys: serde_json::Value = serde_json::from_slice(header)?;
    keys.sort_all_objects();
    serde_json::to_writer(header, &keys)?;
    Ok(file)
}
