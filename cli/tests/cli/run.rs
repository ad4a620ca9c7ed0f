use std::{
    fs::File,
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::{Value, json};

use crate::{Outcome, Scratch, WINDOW, hum, wav};

fn column(lines: &[Value], key: &str) -> Value {
    lines.iter().map(|line| line[key].clone()).collect()
}

#[test]
fn json_has_a_line_for_each_window_and_one_for_the_tail() {
    let scratch = Scratch::new();
    scratch.write("a.wav", wav(8_000, 1, &[hum(80, 1.0 / 64.0), hum(120, -1.0 / 128.0)].concat()));
    let outcome = scratch.run("run sum.plan a.wav --json").succeeds();
    let lines = outcome.json_lines();
    assert_eq!(column(&lines, "start"), json!([0.0, 0.01, 0.015]));
    assert_eq!(column(&lines, "label"), json!(["high", "low", "low"]));
    assert_eq!([&lines[0]["file"], &lines[0]["status"]], ["a.wav", "ok"]);
    assert_eq!((&lines[0]["logits"], &*outcome.stderr), (&json!([-1.25, 1.25]), ""));
    assert!((lines[0]["probabilities"]["high"].as_f64().unwrap() - 1.0 / (1.0 + (-2.5f64).exp())).abs() < 1e-5);

    let lines = scratch.run("run sum.plan a.wav --json --stride 0.005").json_lines();
    assert_eq!(column(&lines, "start"), json!([0.0, 0.005, 0.01, 0.015]));
}

#[test]
fn the_table_names_the_channel_and_sums_up() {
    let scratch = Scratch::new();
    let left = [hum(160, 1.0 / 64.0), vec![0.0; 80]].concat();
    scratch.write("a.wav", wav(8_000, 2, &left.iter().flat_map(|sample| [*sample, -sample]).collect::<Vec<_>>()));
    let expected = "\
a.wav (channel 1 of 2, 8000 Hz)
      start  diagnosis  probability
     0.00 s  high             92.4%
     0.01 s  high             92.4%
     0.02 s  no diagnosis (silent)
  Over 0.0 s: high in 2 of 3 windows, no diagnosis (silent) in 1
";
    assert_eq!(scratch.run("run sum.plan a.wav").succeeds().stdout, expected);
    let summary = "a.wav (channel 2 of 2, 8000 Hz): low in 2 of 3 windows, no diagnosis (silent) in 1\n";
    assert_eq!(scratch.run("run sum.plan a.wav --channel 2 --summary").stdout, summary);
    assert_eq!(scratch.run("run sum.plan a.wav --json").stderr, "a.wav: reading channel 1 of 2\n");
}

#[test]
fn the_sensor_check_sees_the_samples_before_resampling() {
    let scratch = Scratch::new();
    let mut samples = [hum(160, 0.1), vec![0.5; 160], hum(320, 0.1)].concat();
    samples[479] = f32::NAN;
    scratch.write("a.wav", wav(16_000, 1, &samples));
    let lines = scratch.run("run sum.plan a.wav --json").succeeds().json_lines();
    assert_eq!(column(&lines, "status"), json!(["ok", "stuck", "non-finite", "ok"]));
    assert_eq!(column(&lines, "label"), json!(["high", null, null, "high"]));
    assert!(lines[1]["logits"].is_array() && lines[2]["logits"].is_null());
}

#[test]
fn a_batch_keeps_its_order_and_finishes_past_bad_files() {
    let scratch = Scratch::new();
    let mut expected = Vec::new();
    for (index, windows) in [2_000, 1, 900, 2, 1, 1_500].into_iter().enumerate() {
        let name = format!("site/{index}.wav");
        scratch.write(&name, wav(8_000, 1, &hum(windows * WINDOW, 0.1)));
        expected.extend((0..windows).map(|window| json!([name, (window * WINDOW) as f64 / 8_000.0])));
    }
    scratch.write("site/.DS_Store", [0; 9]);
    scratch.write("site/1-short.wav", wav(8_000, 1, &hum(40, 0.1)));
    scratch.write("site/2-slow.wav", wav(4_000, 1, &hum(400, 0.1)));
    scratch.write("empty/README.md", "");
    let outcome = scratch
        .run("run sum.plan absent.wav site empty --json")
        .fails("error: absent.wav: No such file")
        .fails("error: site/1-short.wav: the recording lasts 0.005 s")
        .fails("error: site/2-slow.wav: a rate of 4000 Hz")
        .fails("error: empty: the folder holds no recordings")
        .fails("4 of 10 recordings");
    let found: Vec<_> = outcome.json_lines().iter().map(|line| json!([line["file"], line["start"]])).collect();
    assert_eq!(found, expected);
}

#[test]
fn a_table_and_standard_input_give_what_the_wav_does() {
    let scratch = Scratch::new();
    let samples = hum(240, 1.0 / 64.0);
    let rows: String =
        samples.iter().enumerate().map(|(n, sample)| format!("{n};1;{sample}\r\n").replace('.', ",")).collect();
    scratch.write("a.wav", wav(8_000, 1, &samples));
    scratch.write("a.csv", format!("\u{feff}n;tap;Accel (g)\r\n{rows}"));
    let logits = |outcome: Outcome| column(&outcome.succeeds().json_lines(), "logits");
    let expected = logits(scratch.run("run sum.plan a.wav --json"));

    scratch.run("run sum.plan a.csv --channel accel").fails("--rate");
    assert_eq!(logits(scratch.run("run sum.plan a.csv --channel accel --rate 8000 --json")), expected);
    let piped = scratch.command("run sum.plan - --json").stdin(File::open(scratch.path("a.wav")).unwrap()).output();
    assert_eq!(logits(piped.unwrap().into()), expected);
}

#[test]
fn a_recording_cut_short_is_diagnosed_with_a_warning() {
    let scratch = Scratch::new();
    scratch.write("a.wav", &wav(8_000, 1, &hum(800, 0.1))[..44 + 4 * 160]);
    let outcome = scratch.run("run sum.plan a.wav").succeeds().prints("high in 2 of 2 windows");
    assert!(outcome.stderr.starts_with("warning: a.wav: the file was cut short"), "{}", outcome.stderr);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new();
    scratch.write("a.wav", wav(8_000, 1, &hum(5_000 * WINDOW, 0.1)));
    let mut child =
        scratch.command("run sum.plan a.wav --json").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    assert_eq!(Outcome::from(child.wait_with_output().unwrap()).succeeds().stderr, "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let scratch = Scratch::new();
    scratch.write("a.wav", wav(8_000, 1, &hum(800, 0.1)));
    for arguments in ["run sum.plan a.wav", "inspect sum.plan --json", "completions bash"] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        Outcome::from(scratch.command(arguments).stdout(full).output().unwrap()).fails("No space left");
    }
}

#[test]
#[cfg(unix)]
fn a_file_name_cannot_drive_the_terminal() {
    let scratch = Scratch::new();
    scratch.write("site/\x1b[2J.wav", wav(8_000, 1, &hum(80, 0.1)));
    scratch.write("site/\x1b[3J.wav", "");
    let outcome = scratch.run("run sum.plan site").fails("\\u{1b}[3J.wav").prints("\\u{1b}[2J.wav");
    assert!(!(outcome.stdout + &outcome.stderr).contains('\x1b'));
}
