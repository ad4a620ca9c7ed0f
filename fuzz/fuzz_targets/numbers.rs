//! A mutator for inputs that start with text. Changing its numbers gets past the syntax far more often than bytes do.

/// The text, and what follows its closing zero byte.
pub fn split(data: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = data.splitn(2, |&byte| byte == 0);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let (text, rest) = split(&data[..size]);
    let text = corehum_tests::hostile::with_other_numbers(
        &String::from_utf8_lossy(text),
        &mut fastrand::Rng::with_seed(seed.into()),
    );
    let mutated = [text.as_bytes(), &[0], rest].concat();
    if seed.is_multiple_of(3) || mutated.len() > max_size {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    data[..mutated.len()].copy_from_slice(&mutated);
    mutated.len()
});
