//! Diagnosing a stream that arrives in chunks of any size.
