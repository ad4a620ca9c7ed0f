//! What every corehum tool does with a person's files: reading the TOML that they type, and replacing a file safely.

#![forbid(unsafe_code)]

mod atomic;
pub mod toml_text;

pub use atomic::{WriteError, write_atomically, write_atomically_with};
