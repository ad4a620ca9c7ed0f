//! Any bytes, read as a recording, give windows or an error. Seed it with `recording/tests/fixtures` and some tables.
#![no_main]

use std::io::Cursor;

use corehum_recording::{Channel, ReadOptions, Recording, Windowing};

const WINDOW: usize = 8;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let channel = bytes.len().is_multiple_of(3).then_some(Channel::Number(2));
    let rate = bytes.len().is_multiple_of(2).then_some(8_000.0);
    let windows = Recording::from_reader(Cursor::new(bytes.to_vec()), &ReadOptions { channel, rate, ..ReadOptions::default() })
        .and_then(|recording| recording.windows(&Windowing::new(4_000.0, WINDOW, 2_000.0)));
    // A few bytes of FLAC can hold hours of silence.
    for window in windows.into_iter().flatten().flatten().take(1_000) {
        assert_eq!(window.samples().len(), WINDOW);
    }
});
