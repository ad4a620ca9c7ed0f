//! A description, a zero byte and a safetensors file. A model that compiles is run.

#![no_main]

mod numbers;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (description, model) = numbers::split(data);
    corehum_tests::hostile::exercise_description(&String::from_utf8_lossy(description), model);
});
