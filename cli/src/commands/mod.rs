//! One module for each command, with its arguments and its printing.

pub mod bench;
pub mod compile;
pub mod demo;
pub mod eval;
pub mod features;
pub mod help_files;
pub mod inspect;
pub mod run;
pub mod simulate;
pub mod verify;
