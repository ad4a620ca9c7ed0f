//! The compiler, the engine and the network kernels together.

mod bounds;
mod damaged;
mod errors;
mod extremes;
mod int8;
mod limits;
mod operators;
mod passes;
mod pytorch;
mod random;
mod sessions;
mod stored;
mod threads;

use std::path::Path;

/// A file of the repository.
fn read(path: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).unwrap()
}

/// Asserts that `result` is an error whose message holds every one of `parts`.
#[track_caller]
fn assert_refused<T, E: std::fmt::Display>(result: Result<T, E>, parts: &[&str]) {
    let Err(error) = result else { panic!("expected an error about {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "`{message}` lacks one of {parts:?}");
}
