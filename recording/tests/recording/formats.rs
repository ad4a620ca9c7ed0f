//! Files that the usual libraries wrote, in `fixtures/formats`, and formats that are simple enough to write here.

use std::fs;

use corehum_recording::{Channel, ReadOptions, Recording, find_recordings};

use crate::{assert_noted, assert_refused, contents, counts, fixture, fixture_path, options, read, scaled};

fn sample(name: &str) -> Vec<u8> {
    fixture(&format!("formats/{name}"))
}

#[test]
fn every_format_gives_its_signal_and_rate_from_a_file_and_a_pipe() {
    for (name, second) in [
        ("structs.mat", "rig.cells{2}"),
        ("version4.mat", "B"),
        ("version73.mat", "spare{2}"),
        ("plain.h5", "pair:2"),
        ("records.h5", "y"),
        ("stamped.npz", "y"),
        ("stored.npz", "y"),
        ("packed.npz", "y"),
        ("waveform.tdms", "y"),
        ("stamped.tdms", "y"),
        ("interleaved.tdms", "y"),
        ("chunks.tdms", "y"),
        ("daqmx.tdms", "y"),
        ("text.uff", "7-Z"),
        ("binary.uff", "7-Z"),
        ("uneven.uff", "7-Z"),
        ("book.xlsx", "y"),
    ] {
        let first = if name == "version73.mat" { "signal" } else { "" };
        let file = Recording::open(fixture_path(&format!("formats/{name}")), &options(first, 0.0)).and_then(contents);
        let file = file.unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!((file.info.rate, &*file.notes), (8_000.0, ""), "{name}");
        assert_eq!(file.samples, counts(600), "{name}");
        assert_eq!(read(sample(name), second, 0.0).unwrap().samples, scaled(&counts(600), -1.0), "{name}");
        assert_refused(read(sample(name), second, 9_000.0), "gives 8000 Hz");
    }
}

#[test]
fn each_struct_has_its_own_rate() {
    assert_eq!(read(sample("structs.mat"), "", 0.0).unwrap().info.channel, "column 1 \"rig.signal\"");
    assert_eq!(read(sample("structs.mat"), "slow.signal", 0.0).unwrap().info.rate, 4_000.0);
    assert_refused(read(sample("structs.mat"), "signal", 0.0), "more than one");
    assert_refused(read(sample("structs.mat"), "rig.signal,slow.signal", 0.0), "differ in length");
}

#[test]
fn a_rate_belongs_to_the_recording_that_states_it() {
    assert_eq!(["x", "y"].map(|name| read(sample("rates.h5"), name, 0.0).unwrap().info.rate), [8_000.0, 1_000.0]);
    assert_eq!(read(sample("rates.mat"), "a.signal", 0.0).unwrap().info.rate, 4_000.0);
    assert_refused(read(sample("rates.mat"), "b.signal", 0.0), "does not state its sample rate");
}

#[test]
fn hdf5_attributes_scale_the_values_and_give_the_unit_of_time() {
    let file = read(sample("described.h5"), "", 0.0).unwrap();
    assert_eq!((file.info.rate, file.samples), (8_000.0, counts(600)));
}

#[test]
fn hdf5_chunks_are_unpacked_as_they_are_reached() {
    let frames: Vec<f32> = counts(600).repeat(250).into_iter().flat_map(|x| [x, -x]).collect();
    for channels in ["rows:1,rows:2", "columns:1,columns:2"] {
        assert!(read(sample("chunks.h5"), channels, 8_000.0).unwrap().samples == frames, "{channels}");
    }
    // It is more than may be held in memory, though nearly all of it was never written.
    let mut huge = Recording::open(fixture_path("formats/chunks.h5"), &options("huge", 8_000.0)).unwrap();
    let mut start = Vec::new();
    huge.read(&mut start).unwrap();
    assert_eq!(start[..601], [counts(600), vec![0.0]].concat());

    let mut endless = sample("chunks.h5");
    while let Some(at) = endless.windows(8).position(|length| length == 34_000_000u64.to_le_bytes()) {
        endless[at + 5] = 1;
    }
    assert_refused(read(endless, "huge", 8_000.0), "more than 256 MiB");
}

#[test]
fn the_opus_header_gives_the_start_and_the_gain() {
    let [ogg, mp4] = ["opus.ogg", "opus.mp4"].map(|name| read(sample(name), "2", 0.0).unwrap().samples);
    let tone = |n: usize| 0.5 * (n as f32 * std::f32::consts::TAU / 120.0).sin();
    assert_eq!(ogg.len(), 24_000);
    assert!((2_000..22_000).all(|n| (ogg[n] - tone(n)).abs() < 0.05 && (mp4[n] - tone(n)).abs() < 0.05));

    let mut quieter = sample("opus.mp4");
    let header = quieter.windows(4).position(|name| name == b"dOps").unwrap() + 4;
    quieter[header + 8..][..2].copy_from_slice(&(-20i16 * 256).to_be_bytes());
    let quieter = read(quieter, "2", 0.0).unwrap().samples;
    assert!(quieter.iter().zip(&mp4).all(|(quiet, loud)| (10.0 * quiet - loud).abs() < 1e-4));
}

#[test]
fn a_plan_finds_its_variable_under_another_file_number() {
    let channel = Some(Channel::Learnt(Box::new("X105_DE_time".parse().unwrap())));
    let recording = Recording::open(fixture_path("variables.mat"), &ReadOptions { channel, ..options("", 0.0) });
    assert_eq!(recording.unwrap().info().channel, "column 3 \"X097_DE_time\"");
}

#[test]
fn labels_beside_a_stack_of_examples_are_not_a_signal() {
    assert_refused(read(sample("examples.npz"), "", 8_000.0), "variable \"x\": a matrix of 256 by 100");
}

#[test]
fn a_file_that_was_cut_short_gives_what_it_holds() {
    for name in ["chunks.tdms", "interleaved.tdms", "daqmx.tdms", "text.uff", "binary.uff"] {
        let (bytes, fifths) = (sample(name), if name == "binary.uff" { 2 } else { 3 });
        let file = read(&bytes[..bytes.len() * fifths / 5], "", 0.0).unwrap();
        assert!((100..600).contains(&file.samples.len()) && counts(600).starts_with(&file.samples), "{name}");
        assert!(file.notes.contains("cut short"), "{name}: {}", file.notes);
    }
    assert_noted(read(&sample("tone.mp3")[..1_500], "2", 0.0), "cut short");
}

#[test]
fn coded_sound_gives_the_tone_and_says_if_it_is_lossy() {
    for name in ["aac.m4a", "alac.m4a", "tone.aac", "tone.mp3", "vorbis.ogg", "opus.ogg", "opus.mp4"] {
        let file = read(sample(name), "", 0.0).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!((file.info.rate, &*file.info.channel), (48_000.0, "channel 2 of 2"), "{name}");
        // AAC keeps the encoder's start and padding.
        assert!((24_000..27_000).contains(&file.samples.len()), "{name}: {}", file.samples.len());
        let middle = (0..12_000).map(|n| (file.samples[6_000 + n], n as f32 * std::f32::consts::TAU / 120.0));
        let (re, im) = middle.fold((0.0, 0.0), |(re, im), (x, phase)| (re + x * phase.cos(), im + x * phase.sin()));
        assert!((f32::hypot(re, im) / 6_000.0 - 0.5).abs() < 0.03, "{name}");
        assert_eq!(file.notes.contains("lossy"), name != "alac.m4a", "{name}");
        assert!(!file.notes.contains("cut short"), "{name}");
    }
}

#[test]
fn uff_that_was_edited_is_not_taken_for_a_table() {
    let text = String::from_utf8(sample("text.uff")).unwrap();
    for edited in [text.replace('\n', "\r"), format!("Exported on Monday\n{text}")] {
        assert_refused(read(edited, "2", 8_000.0), "this is UFF58");
    }
}

#[test]
fn a_tag_before_flac_is_passed_over() {
    let tagged = [&b"ID3\x04\0\0\0\0\x01\x02"[..], &[0; 130], &fixture("stereo.flac")].concat();
    assert_eq!(read(tagged, "", 0.0).unwrap().samples, read(fixture("stereo.flac"), "", 0.0).unwrap().samples);
}

fn edge_impulse(sensors: &str, row: impl Fn(f32) -> String) -> String {
    let values = counts(600).into_iter().map(row).collect::<Vec<_>>().join(",\n");
    format!(
        r#"{{"signature": "0", "payload": {{"interval_ms": 0.125, "sensors": [{sensors}], "values": [{values}]}}}}"#
    )
}

#[test]
fn edge_impulse_samples_are_read_and_other_json_is_not() {
    let two = r#"{"name": "accX", "units": "g"}, {"name": "accY"}"#;
    for (sensors, channel, text) in [(two, "accY", "[0.5, {}]"), (r#"{"name": "audio"}"#, "", "{}")] {
        let file = read(edge_impulse(sensors, |x| text.replace("{}", &x.to_string())), channel, 0.0).unwrap();
        assert_eq!((file.info.rate, file.samples), (8_000.0, counts(600)));
    }
    assert_refused(read(edge_impulse(two, |x| format!("[{x}]")), "", 0.0), "names 2 sensors");
    assert_refused(read(edge_impulse(two, |x| format!("{:?}", vec![x; 1 + usize::from(x > 0.0)])), "", 0.0), "differ");
    assert_refused(read("[\n0.5,\n0.1,\n0.7\n]", "", 8_000.0), "this is JSON");
    for heading in ["{\"gain\": 2}", "[Data]"] {
        assert_eq!(read(format!("{heading}\n0.5\n0.1\n0.7\n"), "", 8_000.0).unwrap().samples, [0.5, 0.1, 0.7]);
    }
}

/// A COMTRADE configuration and its data. The channel `IB` is `counts`, once it is scaled.
pub fn comtrade(storage: &str, rates: &str) -> (String, Vec<u8>) {
    let configuration = format!(
        "North,relay,1999\n3,2A,1D\n1,IA,A,,A,1,0,0,-32767,32767,1,1,P\n2,IB,B,,A,0.25,-2,0,-32767,32767,1,1,P\n\
         1,trip,,,0\n50\n{rates}\n01/05/2024,12:00:00.000000\n01/05/2024,12:00:00.010000\n{storage}\n25\n"
    );
    let row = |(x, n): (f32, u32)| {
        let (start, count) = ([n + 1, 5 * n].map(u32::to_le_bytes).concat(), 4.0 * x + 8.0);
        match storage {
            "ASCII" => format!("{},{},{x},{count},0\r\n", n + 1, 5 * n).into_bytes(),
            "BINARY" => [start, [x, count, 0.0].map(|x| (x as i16).to_le_bytes()).concat()].concat(),
            "BINARY32" => [start, [x, count].map(|x| (x as i32).to_le_bytes()).concat(), vec![0; 2]].concat(),
            _ => [start, [x, count].map(f32::to_le_bytes).concat(), vec![0; 2]].concat(),
        }
    };
    (configuration, counts(600).into_iter().zip(0..).flat_map(row).collect())
}

pub fn in_one_file((configuration, data): (String, Vec<u8>)) -> Vec<u8> {
    [format!("--- file type: CFG ---\n{configuration}--- file type: DAT ---\n").into_bytes(), data].concat()
}

#[test]
fn comtrade_counts_are_scaled_by_their_configuration() {
    let folder = tempfile::tempdir().unwrap();
    let [cfg, dat] = ["event.CFG", "event.dat"].map(|name| folder.path().join(name));
    for storage in ["BINARY", "BINARY32", "FLOAT32", "ASCII"] {
        for rates in ["1\n8000,600", "0\n0,600"] {
            let (configuration, data) = comtrade(storage, rates);
            fs::write(&cfg, &configuration).and_then(|()| fs::write(&dat, &data)).unwrap();
            let pair = [&cfg, &dat].map(|path| Recording::open(path, &options("IB", 0.0)).and_then(contents));
            for file in pair.into_iter().chain([read(in_one_file((configuration, data)), "2", 0.0)]).map(Result::unwrap)
            {
                assert_eq!((file.info.rate, file.samples, &*file.notes), (8_000.0, counts(600), ""), "{storage}");
            }
            assert_eq!(find_recordings(folder.path()).unwrap(), std::slice::from_ref(&dat));
        }
    }
    assert_noted(read(in_one_file(comtrade("ASCII", "2\n8000,400\n1000,600")), "", 0.0), "changes after sample 400");
    fs::remove_file(&cfg).unwrap();
    assert_refused(Recording::open(&dat, &options("", 8_000.0)), "without the .cfg file");
}
