//! Tables in text, with their clocks, and LabVIEW files.
#![no_main]

mod reading;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus { reading::read(bytes, !bytes.contains(&0)) });
