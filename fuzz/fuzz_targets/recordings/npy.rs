//! NumPy arrays and archives.
#![no_main]

mod reading;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
    reading::read(bytes, bytes.starts_with(b"\x93NUMPY") || bytes.starts_with(b"PK"))
});
