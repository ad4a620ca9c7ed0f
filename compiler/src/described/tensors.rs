//! The tensors of a safetensors file, and which of them have been used.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use corehum_engine::limits::{self, Limit};
use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};

use crate::array::Array;
use crate::error::{Error, ensure};

const HEADER_BYTES: Limit = Limit::new("the size of the safetensors header in bytes", 8 << 20);
/// Layers may share a tensor, so the file's size alone does not bound this.
const VALUES_READ: Limit = Limit::new("the number of weights", 1 << 26);

pub struct Tensors<'a> {
    file: SafeTensors<'a>,
    metadata: HashMap<String, String>,
    unused: BTreeSet<String>,
    values_read: usize,
}

impl<'a> Tensors<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        limits::FILE_BYTES.check(bytes.len())?;
        ensure!(!bytes.starts_with(&corehum_engine::format::MAGIC), "this is a compiled plan, not a safetensors model");
        if let Some((length, [b'{', ..])) = bytes.split_first_chunk() {
            HEADER_BYTES.check(u64::from_le_bytes(*length))?;
        } else {
            ensure!(
                !bytes.starts_with(b"PK\x03\x04"),
                "this is a `torch.save` archive; save the model with safetensors instead"
            );
        }
        let unreadable = |error| Error::new(format_args!("not a whole safetensors file: {error}"));
        let metadata = SafeTensors::read_metadata(bytes).map_err(unreadable)?.1.metadata().clone().unwrap_or_default();
        let file = SafeTensors::deserialize(bytes).map_err(unreadable)?;
        let unused =
            file.names().into_iter().filter(|name| !name.ends_with("num_batches_tracked")).map(String::from).collect();
        Ok(Self { file, metadata, unused, values_read: 0 })
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.metadata.get(key).map(String::as_str)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.file.tensor(name).is_ok()
    }

    /// The names of the tensors that nothing has taken yet, in order.
    pub fn unused(&self) -> impl Iterator<Item = &str> {
        self.unused.iter().map(String::as_str)
    }

    /// The tensor called `name`, which must be finite and not empty. It stays in the file if it is aligned f32.
    pub fn take(&mut self, name: &str) -> Result<Array<'a>, Error> {
        let Ok(view) = self.file.tensor(name) else {
            let hint = corehum_files::toml_text::suggestion(name, self.unused().take(4096));
            return Err(Error::new(format_args!("tensor `{name}` is missing{hint}")));
        };
        self.values_read += view.shape().iter().product::<usize>();
        VALUES_READ.check(self.values_read)?;
        let values = match view.dtype() {
            Dtype::F32 => bytemuck::try_cast_slice(view.data())
                .map_or_else(|_| convert(view.data(), f32::from_le_bytes), Cow::from),
            Dtype::F16 => convert(view.data(), |bytes| f16::from_le_bytes(bytes).to_f32()),
            Dtype::BF16 => convert(view.data(), |bytes| bf16::from_le_bytes(bytes).to_f32()),
            Dtype::F64 => convert(view.data(), |bytes| f64::from_le_bytes(bytes) as f32),
            other => {
                return Err(Error::new(format_args!("tensor `{name}` is {other:?}; expected F32, F16, BF16 or F64")));
            }
        };
        self.unused.remove(name);
        Array::new(name, view.shape(), values)
    }

    /// A tensor that no layer uses means that the description is not that of the trained network.
    pub fn expect_all_used(&self) -> Result<(), Error> {
        let shown: Vec<_> = self.unused().take(8).collect();
        let more = if self.unused.len() > shown.len() {
            format!(" and {} more", self.unused.len() - shown.len())
        } else {
            String::new()
        };
        ensure!(
            shown.is_empty(),
            "unused tensor `{}`{more}; expected every tensor to belong to a layer of the description",
            shown.join("`, `")
        );
        Ok(())
    }
}

fn convert<const N: usize>(bytes: &[u8], to_f32: impl Fn([u8; N]) -> f32) -> Cow<'static, [f32]> {
    bytes.as_chunks().0.iter().copied().map(to_f32).collect()
}
