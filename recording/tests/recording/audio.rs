use std::io::{self, Cursor, Read};

use corehum_recording::{PcmFormat, Recording, pcm_quantisation};

use crate::{assert_refused, contents, counts, fixture, read, scaled};

/// A mono WAV file at 8 kHz whose header gives `declared` bytes of data.
pub fn wav(code: u16, bytes: u16, bits: u16, declared: u32, data: &[u8]) -> Vec<u8> {
    let format = [code, 1, 8_000, 0, 8_000 * (bytes % 8), 0, bytes, bits].map(u16::to_le_bytes);
    let riff_size = declared.saturating_add(48).to_le_bytes();
    let parts: [&[u8]; 7] = [
        b"RIFF",
        &riff_size,
        b"WAVEJUNK\x03\0\0\0abc\0fmt \x10\0\0\0",
        format.as_flattened(),
        b"data",
        &declared.to_le_bytes(),
        data,
    ];
    parts.concat()
}

fn pcm16(length: usize) -> Vec<u8> {
    counts(length).iter().flat_map(|count| (*count as i16).to_le_bytes()).collect()
}

fn expected(length: usize) -> Vec<f32> {
    scaled(&counts(length), 1.0 / 32_768.0)
}

#[test]
fn files_from_libsndfile_give_their_samples() {
    for (name, bits) in
        [("stereo.flac", Some(16)), ("rf64.wav", Some(24)), ("extensible.wav", None), ("big-endian.wav", Some(16))]
    {
        let (left, right) = (read(fixture(name), "", 0.0).unwrap(), read(fixture(name), "2", 0.0).unwrap());
        assert_eq!(left.samples[..600], expected(600), "{name}");
        assert_eq!(right.samples, scaled(&left.samples, -1.0), "{name}");
        assert_eq!((left.info.rate, &*left.info.channel, &*left.notes), (8_000.0, "channel 1 of 2", ""), "{name}");
        assert_eq!(left.info.quantisation, bits.map(pcm_quantisation), "{name}");
        assert_eq!(left.info.length, Some(left.samples.len() as u64), "{name}");
        assert_refused(read(fixture(name), "3", 0.0), "no channel 3: the recording has 2");
        assert_refused(read(fixture(name), "0", 0.0), "numbered from 1");
    }
}

#[test]
fn every_sample_size_is_scaled_to_one() {
    let cases: [(u16, u16, u16, &[u8]); 5] = [
        (1, 1, 8, &[0, 0xc0]),
        (1, 2, 12, &[0, 0x80, 0, 0x40]),
        (1, 3, 20, &[0, 0, 0x80, 0, 0, 0x40]),
        (1, 4, 32, &[0, 0, 0, 0x80, 0, 0, 0, 0x40]),
        (3, 8, 64, &[(-1f64).to_le_bytes(), 0.5f64.to_le_bytes()].concat()),
    ];
    for (code, bytes, bits, data) in cases {
        let file = read(wav(code, bytes, bits, data.len() as u32, data), "", 0.0).unwrap();
        assert_eq!(file.samples, [-1.0, 0.5], "{bits} bits");
        assert_eq!(file.info.quantisation.map(|r| r.step), (code == 1).then(|| 2f32.powi(1 - i32::from(bits))));
    }
}

#[test]
fn a_piped_wav_of_unknown_length_is_read_to_its_end() {
    for placeholder in [u32::MAX, 0x7fff_f000, 0x8000_0000] {
        let file = read(wav(1, 2, 16, placeholder, &pcm16(50_000)), "", 0.0).unwrap();
        assert_eq!((file.samples, file.info.length, &*file.notes), (expected(50_000), None, ""));
    }
}

#[test]
fn a_file_cut_short_gives_what_it_holds_and_says_so() {
    let file = read(wav(1, 2, 16, 32_000, &pcm16(8_001)[..16_001]), "", 0.0).unwrap();
    assert_eq!(file.samples, expected(8_000));
    assert_eq!(file.notes, "the file was cut short: it holds 1.00 s of the 2.00 s in its header");

    let flac = fixture("stereo.flac");
    let file = read(&flac[..flac.len() - 20], "", 0.0).unwrap();
    assert_eq!(file.samples, expected(600).repeat(8)[..4_096]);
    assert!(file.notes.contains("cut short"), "{}", file.notes);
}

#[test]
fn samples_past_a_stale_length_are_read_but_chunks_and_tags_are_not() {
    for stale in [0, 8_000] {
        let file = read(wav(1, 2, 16, stale, &pcm16(8_000)), "", 0.0).unwrap();
        assert_eq!(file.samples, expected(8_000));
        assert!(file.notes.contains("never closed"), "{}", file.notes);
    }
    for trailer in [&b"LIST\x64\0\0\0"[..], b"ID3\x04"] {
        let file = read(wav(1, 2, 16, 200, &[&pcm16(100), trailer, &[7; 100]].concat()), "", 0.0).unwrap();
        assert_eq!((file.samples, &*file.notes), (expected(100), ""));
    }
}

#[test]
fn damage_to_any_byte_of_a_flac_frame_is_an_error() {
    let whole = fixture("stereo.flac");
    let first_frame = whole.windows(2).position(|pair| pair == [0xff, 0xf8]).unwrap();
    for at in first_frame..first_frame + 200 {
        // Near the end of a file, damage cannot be told from a cut.
        let mut flac = [whole.clone(), whole[first_frame..].repeat(200)].concat();
        flac[at] ^= 0xff;
        assert_refused(read(flac, "", 0.0), "damaged at 0.00 s");
    }
    let mut one_bit = whole.clone();
    one_bit[500] ^= 0x10;
    assert_refused(read(one_bit, "", 0.0), "damaged at 0.00 s");
    let mut hole = whole.clone();
    hole.splice(500..500, vec![0; 200_000]);
    assert_refused(read(hole, "", 0.0), "damaged at 0.00 s");
}

#[test]
fn a_flac_file_may_end_in_a_tag_or_in_the_zeros_of_a_power_cut() {
    let (flac, samples) = (fixture("stereo.flac"), expected(600).repeat(8));
    for trailer in [[&b"TAG"[..], &[b'x'; 125]].concat(), vec![0; 200_000]] {
        let file = read([&flac[..], &trailer].concat(), "", 0.0).unwrap();
        assert!(file.samples == samples && file.notes.is_empty(), "{}", file.notes);
    }
    let file = read([&flac[..flac.len() - 20], &[0; 200_000]].concat(), "", 0.0).unwrap();
    assert!(file.samples == samples[..4_096] && file.notes.contains("cut short"), "{}", file.notes);
}

#[test]
fn a_piped_flac_file_of_32_bits_and_unknown_length_is_read_to_its_end() {
    // The channels are loud and opposite, so their difference needs 33 bits.
    for (channel, scale) in [("left", 1.0 / 1_024.0), ("right", -1.0 / 1_024.0)] {
        let file = read(fixture("piped-32.flac"), channel, 0.0).unwrap();
        assert_eq!((file.samples, file.info.length, &*file.notes), (scaled(&counts(600), scale), None, ""));
    }
}

#[test]
fn other_formats_are_refused_by_name() {
    assert_refused(read(wav(7, 1, 8, 1, &[0]), "", 0.0), "µ-law");
    assert_refused(read(*b"#!AMR\n", "", 0.0), "AMR");
    assert_refused(read(*b"PK\x03\x04", "", 0.0), ".xlsx");
    assert_refused(read(&wav(1, 2, 16, 0, &[])[..30], "", 0.0), "ends in its header");
    assert_refused(read([], "", 0.0), "empty");
}

#[test]
fn the_header_outranks_a_rate_meant_for_other_files() {
    let file = read(fixture("rf64.wav"), "", 12_000.0).unwrap();
    assert_eq!(file.info.rate, 8_000.0);
    assert!(file.notes.contains("not at 12000 Hz"), "{}", file.notes);
}

#[test]
fn raw_pcm_may_arrive_in_pieces_that_split_frames() {
    struct Trickle(Cursor<Vec<u8>>);
    impl Read for Trickle {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(&mut buffer[..3])
        }
    }
    let format = PcmFormat { encoding: "s16le".parse().unwrap(), channels: 2, rate: 8_000.0 };
    let recording = Recording::from_pcm(Trickle(Cursor::new(pcm16(100))), format, Some(&"right".parse().unwrap()));
    let odd: Vec<f32> = expected(100).into_iter().skip(1).step_by(2).collect();
    assert_eq!(contents(recording.unwrap()).unwrap().samples, odd);
    assert_refused("s12le".parse::<corehum_recording::Encoding>(), "s16le");
}
