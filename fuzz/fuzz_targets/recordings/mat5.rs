//! MATLAB versions 5 to 7.
#![no_main]

mod reading;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
    reading::read(bytes, bytes.starts_with(b"MATLAB 5.0"))
});
