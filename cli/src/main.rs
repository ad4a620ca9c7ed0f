//! The `corehum` binary.
//!
//! Link-time optimisation runs at the level of the last crate, so this one is built for speed. The command's own code
//! is in `corehum-cli`, so that it can be built for size: its pages are much of what a run keeps in memory.

fn main() -> std::process::ExitCode {
    corehum_cli::main()
}
