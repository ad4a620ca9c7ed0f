//! The corehum runtime: loads a plan and diagnoses windows of samples without allocating.
