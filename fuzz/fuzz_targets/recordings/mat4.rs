//! MATLAB version 4.
#![no_main]

mod reading;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
    reading::read(bytes, bytes.get(1..4) == Some(&[0; 3]) || bytes.starts_with(&[0; 2]))
});
