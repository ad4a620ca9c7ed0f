//! The `corehum` command.

fn main() {}
