//! A quick, seeded version of the fuzzers: damaged files give samples or an error, never a panic.

use std::io::Cursor;

use corehum_recording::{Recording, Windowing};

use crate::{audio, fixture, formats, options, text};

const SPLINTERS: &[&[u8]] = &[
    b",",
    b";",
    b"\"",
    b"\n",
    b"\r",
    b"\t",
    b" ",
    b"-",
    b"1e999",
    b"nan",
    b"0:0:0",
    b"\0\0\0\0",
    b"\xff\xff\xff\xff",
    b"(",
    b"\xc2",
];

#[test]
fn damaged_files_never_panic() {
    let mut originals =
        ["stereo.flac", "rf64.wav", "extensible.wav", "rows.npy", "records.npy", "variables.mat", "struct.mat"]
            .map(fixture)
            .to_vec();
    let binary = ["structs.mat", "version4.mat", "stored.npz", "daqmx.tdms", "chunks.tdms", "binary.uff"];
    originals.extend(binary.map(|name| fixture(&format!("formats/{name}"))));
    originals
        .extend(["described.h5", "records.h5", "plain.h5", "opus.mp4"].map(|name| fixture(&format!("formats/{name}"))));
    originals.push(formats::in_one_file(formats::comtrade("BINARY", "1\n8000,600")));
    originals.push(audio::wav(1, 3, 24, 900, &[7; 900]));
    originals.push(text::lvm([0.0, 0.125, 0.25], true).as_bytes()[..1_500].to_vec());
    originals.push(text::clean().as_bytes()[..1_500].to_vec());
    originals.push(text::clean().replace(',', ";").replace('.', ",").as_bytes()[..600].to_vec());

    let mut random = fastrand::Rng::with_seed(8);
    let (mut accepted, rounds) = (0, 2_000);
    for _ in 0..rounds {
        let mut bytes = random.choice(&originals).unwrap().clone();
        for _ in 0..random.usize(1..4) {
            let reach = if random.bool() { bytes.len().min(200) } else { bytes.len() };
            let (at, splinter) = (random.usize(..=reach), *random.choice(SPLINTERS).unwrap());
            match random.u8(..8) {
                0 => bytes.truncate(at),
                1..4 => drop(bytes.splice(at..at, splinter.iter().copied())),
                _ => bytes.iter_mut().skip(at).zip(splinter).for_each(|(byte, new)| *byte = *new),
            }
        }
        let options = options(random.choice(["", "2"]).unwrap(), random.choice([0.0, 8_000.0]).unwrap());
        let windows = Recording::from_reader(Cursor::new(bytes), &options)
            .and_then(|recording| recording.windows(&Windowing::new(4_000.0, 8, 2_000.0)));
        let lengths: Vec<_> = windows.into_iter().flatten().flatten().map(|window| window.samples().len()).collect();
        assert!(lengths.iter().all(|length| *length == 8));
        accepted += usize::from(!lengths.is_empty());
    }
    assert!((rounds / 10..rounds * 9 / 10).contains(&accepted), "{accepted} of {rounds} reached the samples");
}
