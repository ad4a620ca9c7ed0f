//! Looking up the broker's name from a static binary.
//!
//! Static glibc still loads the libraries that the host's `nsswitch.conf` names, such as mDNS on a Pi. They were built
//! for the host's glibc, and can crash this one. `/etc/hosts` and DNS are built in, so only those are asked.

#![allow(unsafe_code, reason = "no crate wraps this call")]

use std::ffi::{c_char, c_int};
use std::sync::Once;

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
}

pub fn use_built_in_services() {
    static CONFIGURED: Once = Once::new();
    // SAFETY: both are C strings that live for ever. It runs once, before the first thread that looks up a name.
    CONFIGURED.call_once(|| _ = unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) });
}
