use std::io::Cursor;

use corehum_recording::{Channel, PcmFormat, Recording};

use crate::{assert_refused, audio::wav, contents, counts, fixture, options, read, scaled};

fn side_by_side(channels: &[&[f32]]) -> Vec<f32> {
    (0..channels[0].len()).flat_map(|n| channels.iter().map(move |channel| channel[n])).collect()
}

fn pcm(channels: &[&[f32]]) -> Vec<u8> {
    side_by_side(channels).into_iter().flat_map(|count| (count as i16).to_le_bytes()).collect()
}

fn sound(channels: &[&[f32]]) -> Vec<u8> {
    let data = pcm(channels);
    let mut file = wav(1, 2 * channels.len() as u16, 16, data.len() as u32, &data);
    file[34] = channels.len() as u8;
    file
}

fn hum(length: usize, amplitude: f32) -> Vec<f32> {
    (0..length).map(|n| (amplitude * (n as f32 * 0.0785).sin()).round()).collect()
}

#[test]
fn a_table_gives_the_listed_columns_as_frames() {
    let x = counts(20_000);
    let (y, z) = (scaled(&x, -1.0), scaled(&x, 0.5));
    let rows = (0..x.len()).map(|n| format!("{};{};{};{}\n", n as f64 / 8_000.0, x[n], y[n], z[n]));
    let text = "time (s);x (g);y;z, raw\n".to_owned() + &rows.collect::<String>();

    let all = read(&*text, "all", 0.0).unwrap();
    assert!(all.samples == side_by_side(&[&x, &y, &z]) && all.info.rate == 8_000.0);
    let stored = Channel::List(all.info.channels).text();
    assert_eq!(stored, "x (g),y,4");
    assert!(read(&*text, &stored, 0.0).unwrap().samples == all.samples);
    assert!(read(&*text, "3, X", 0.0).unwrap().samples == side_by_side(&[&y, &x]));
    assert!(read(&*text, "z, raw", 0.0).unwrap().samples == z);
    assert_refused(read(&*text, "x,w", 0.0), "there is no column \"w\"");
    assert_refused(read(&*text, "x,2", 0.0), "none twice");
    assert_refused(read(&*text, "1,2", 0.0), "a time or an index");
}

#[test]
fn a_dead_axis_of_a_table_is_passed_over_with_a_note() {
    let text = "id,a_x,a_y\n".to_owned() + &counts(600).iter().map(|y| format!("7,0.5,{y}\n")).collect::<String>();
    let file = read(text, "", 8_000.0).unwrap();
    assert_eq!(file.samples, counts(600));
    assert_eq!(file.notes, "there is no signal in column 2 \"a_x\"; reading column 3 \"a_y\"");

    let rows: String = counts(600).iter().map(|y| format!("0.5,{y}\n")).collect();
    for (headings, is_noted) in
        [("", true), ("top (g),bottom (g)\n", true), ("mic_left,mic_right\n", true), ("load (A),accel (g)\n", false)]
    {
        let notes = read(headings.to_owned() + &rows, "", 8_000.0).unwrap().notes;
        assert_eq!(notes.starts_with("there is no signal in column 1"), is_noted, "{headings}");
    }
}

#[test]
fn arrays_and_sounds_give_the_listed_channels_as_frames() {
    let (first, second) = (counts(600), scaled(&counts(600), -1.0));
    for name in ["rows.npy", "planes.npy", "fortran.npy"] {
        assert_eq!(read(fixture(name), "all", 8_000.0).unwrap().samples, side_by_side(&[&first, &second]), "{name}");
    }
    let [left, right] = ["left", "right"].map(|side| read(fixture("stereo.flac"), side, 0.0).unwrap().samples);
    assert_eq!(read(fixture("stereo.flac"), "2,1", 0.0).unwrap().samples, side_by_side(&[&right, &left]));

    let format = PcmFormat { encoding: "s16le".parse().unwrap(), channels: 3, rate: 8_000.0 };
    let bytes = Cursor::new(pcm(&[&first, &[0.0; 600], &second]));
    let file = contents(Recording::from_pcm(bytes, format, Some(&"3,1".parse().unwrap())).unwrap()).unwrap();
    assert_eq!(scaled(&file.samples, 32_768.0), side_by_side(&[&second, &first]));
    assert_eq!(file.info.channel, "channels 3, 1 of 3");
    assert_refused(Recording::from_frames(first, 7, 8_000.0, None), "not whole frames");
}

#[test]
fn a_dead_channel_is_passed_over_unless_it_is_asked_for() {
    let (live, zeros) = (hum(50_000, 9_000.0), vec![0.0; 50_000]);
    for dead in [&zeros, &vec![-300.0; 50_000], &hum(50_000, 40.0)] {
        let file = read(sound(&[dead, &live]), "", 0.0).unwrap();
        assert!(scaled(&file.samples, 32_768.0) == live);
        assert_eq!(file.notes, "there is no signal on channel 1; reading channel 2");
        assert!(scaled(&read(sound(&[dead, &live]), "1", 0.0).unwrap().samples, 32_768.0) == *dead);
    }
    assert_eq!(read(sound(&[&live, &zeros, &live]), "all", 0.0).unwrap().info.channel, "channels 1, 3 of 3");
    assert_eq!(read(sound(&[&hum(50_000, 900.0), &live]), "", 0.0).unwrap().info.channel, "channel 1 of 2");
    assert!(read(sound(&[&zeros, &zeros]), "", 0.0).unwrap().samples == zeros);

    let (late, file) = ([&zeros[..], &live].concat(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, sound(&[&zeros.repeat(2), &late])).unwrap();
    let file = contents(Recording::open(&file, &options("", 0.0)).unwrap()).unwrap();
    assert!(scaled(&file.samples, 32_768.0) == late);
}
