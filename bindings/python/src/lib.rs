//! `corehum._native`: the engine, the compiler and the recording reader, as the Python package calls them.
//!
//! `python/corehum/_native.pyi` has the types. Whatever takes time runs with the GIL released.

mod batch;
mod error;
mod int8;
mod learning;
mod model_file;
mod plan;
mod row;
mod sessions;
mod signal;
mod weather;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::error::Error;
    #[pymodule_export]
    use crate::int8::Ranges;
    #[pymodule_export]
    use crate::learning::{baseline, calibrate};
    #[pymodule_export]
    use crate::model_file::{architecture, digest, read_file, test_pattern, write_atomically};
    #[pymodule_export]
    use crate::plan::Plan;
    #[pymodule_export]
    use crate::signal::{
        channel_indices, channel_names, find_known, find_labelled, find_recordings, live_channels, read_recording,
        read_stretches,
    };
    #[pymodule_export]
    use crate::weather::weather;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const METADATA_KEY: &str = corehum_compiler::METADATA_KEY;
    #[pymodule_export]
    const PLAN_MAGIC: &[u8] = &corehum_engine::format::MAGIC;
}
