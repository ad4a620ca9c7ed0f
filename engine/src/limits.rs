//! How large a model or plan may be. Each limit is far above real use, and is checked before its memory is taken.

use crate::error::Error;

/// A bound on one quantity.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    what: &'static str,
    /// The most that is allowed.
    pub most: u64,
}

impl Limit {
    /// A limit of `most` on `what`, which names the quantity in messages.
    pub const fn new(what: &'static str, most: u64) -> Self {
        Self { what, most }
    }

    /// Refuses a `size` above the limit.
    pub fn check(self, size: impl TryInto<u64>) -> Result<(), Error> {
        let size = size.try_into().unwrap_or(u64::MAX);
        if size <= self.most { Ok(()) } else { Err(Error::TooLarge { what: self.what, size, limit: self.most }) }
    }
}

/// Bytes in a file that is read whole, such as a model.
pub const FILE_BYTES: Limit = Limit::new("the file's size in bytes", 256 << 20);
/// Bytes in a plan's file.
pub const PLAN_BYTES: Limit = Limit::new("the plan file's size in bytes", FILE_BYTES.most);
/// Bytes in a plan's JSON header.
pub const HEADER_BYTES: Limit = Limit::new("the size of the plan's header in bytes", 16 << 20);
/// Layers in a plan.
pub const LAYERS: Limit = Limit::new("the number of layers in the plan", 32_768);
/// Steps for one window.
pub const STEPS: Limit = Limit::new("the number of steps in the plan", 262_144);
/// Values in one tensor.
pub const TENSOR_VALUES: Limit = Limit::new("the number of values in a tensor", 1 << 25);
/// Samples at the source's rate in one window.
pub const SOURCE_SAMPLES: Limit = Limit::new("the number of samples in a window at the source's rate", 1 << 24);
/// Bytes in the arena.
pub const ARENA_BYTES: Limit = Limit::new("the arena's size in bytes", 256 << 20);
/// Bytes of scratch that one kernel needs beside the arena.
pub const SCRATCH_BYTES: Limit = Limit::new("the scratch size in bytes", 128 << 20);
/// Bytes of weights and tables once they are packed for a CPU.
pub const PACKED_BYTES: Limit = Limit::new("the size of the packed weights in bytes", 512 << 20);
/// Stages in a front end, and steps that compute them for one channel.
pub const STAGES: Limit = Limit::new("the number of steps in the front end", 256);
/// Samples in a window, over all of its channels.
pub const WINDOW: Limit = Limit::new("the number of samples in a window", 1 << 24);
/// Channels in a window.
pub const CHANNELS: Limit = Limit::new("the number of channels", 16);
/// Points in a frame's FFT.
pub const FFT: Limit = Limit::new("the size of the FFT", 1 << 18);
/// Filters in a wavelet transform or a mel bank.
pub const FILTERS: Limit = Limit::new("the number of filters", 16_384);
/// Operations for one window, in the front end and the network together.
pub const WORK: Limit = Limit::new("the number of operations for a window", 20_000_000_000);
