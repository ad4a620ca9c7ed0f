//! What the fuzzers of recordings share: any bytes give windows or an error.

use std::io::Cursor;

use corehum_recording::{Channel, ReadOptions, Recording, Windowing};
use libfuzzer_sys::Corpus;

const WINDOW: usize = 8;

/// Reads `bytes` if they are of the fuzzer's format, so that it spends its time on that parser.
pub fn read(bytes: &[u8], is_of_format: bool) -> Corpus {
    if !is_of_format {
        return Corpus::Reject;
    }
    let channel = [None, Some(Channel::Number(2)), Some(Channel::All)][bytes.len() % 3].clone();
    let rate = bytes.len().is_multiple_of(2).then_some(8_000.0);
    let options = ReadOptions { channel, rate, ignore_times: bytes.len().is_multiple_of(7) };
    let Ok(recording) = Recording::from_reader(Cursor::new(bytes.to_vec()), &options) else { return Corpus::Keep };
    let channels = recording.info().channels.len();
    let windowing = Windowing { channels, ..Windowing::new(recording.info().rate, WINDOW, 1.0) };
    // A few bytes of FLAC can hold hours of silence.
    for window in recording.windows(&windowing).into_iter().flatten().flatten().take(1_000) {
        assert_eq!(window.samples().len(), channels * WINDOW);
    }
    Corpus::Keep
}
