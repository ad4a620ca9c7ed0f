//! Reads recordings as windows of samples at a plan's rate.
