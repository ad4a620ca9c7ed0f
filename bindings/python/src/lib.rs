//! The native half of the corehum Python package.
