//! Compiles safetensors models into corehum plans.
