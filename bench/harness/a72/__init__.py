"""The Cortex-A72 cost model."""
