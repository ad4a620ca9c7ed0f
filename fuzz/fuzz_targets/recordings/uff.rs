//! UFF58, in text and in binary.
#![no_main]

mod reading;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
    reading::read(bytes, bytes.trim_ascii_start().starts_with(b"-1"))
});
