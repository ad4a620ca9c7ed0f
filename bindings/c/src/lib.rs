//! The C interface to the corehum runtime.
