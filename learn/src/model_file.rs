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
    amend().map_err(|error| Error::new(format_args!("not a whole safetensors file: {error}")))
}
