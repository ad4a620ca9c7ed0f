//! WAV headers.
#![no_main]

mod reading;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
    reading::read(bytes, bytes.get(8..12) == Some(b"WAVE"))
});
