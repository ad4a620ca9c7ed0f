//! Tests that cross corehum's crates.
