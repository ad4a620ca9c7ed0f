//! The C interface to the corehum runtime. cbindgen writes `include/corehum.h` from this crate.
//!
//! Every exported function runs its body through [`error::call`] or [`error::get`], so no panic reaches C.

#![allow(unsafe_code, reason = "this is the C boundary")]
#![allow(clippy::missing_safety_doc, reason = "the top of the header states the rules for all pointers")]

// The header lists functions in this order.
mod error;

mod plan;

mod session;

mod stream;

mod diagnosis;

mod meter;

mod argument;
