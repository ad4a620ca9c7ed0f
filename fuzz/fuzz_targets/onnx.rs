//! An ONNX file. A model that compiles is run.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    corehum_tests::hostile::exercise_onnx(data);
});

// Changing a field keeps the lengths around it right, which changing bytes seldom does.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mutated = corehum_tests::onnx::with_another_field(&data[..size], &mut fastrand::Rng::with_seed(seed.into()));
    if seed.is_multiple_of(3) || mutated.len() > max_size {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    data[..mutated.len()].copy_from_slice(&mutated);
    mutated.len()
});
