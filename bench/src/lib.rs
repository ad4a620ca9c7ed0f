//! Benchmarks of corehum's kernels and models.
