//! `calibrate`, `baseline`, `watch` and `report`.

use serde_json::Value;

use crate::{Scratch, wav};

/// Noise at 8 kHz, with a tone at 1 kHz of the size `tone`.
fn sound(seconds: usize, tone: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seconds as u64);
    let phase = |n: usize| std::f32::consts::TAU * (n % 8) as f32 / 8.0;
    (0..8_000 * seconds).map(|n| 0.01 * (random.f32() - 0.5) + tone * phase(n).sin()).collect()
}

fn column(lines: &[Value], key: &str) -> Vec<Value> {
    lines.iter().map(|line| line[key].clone()).collect()
}

#[test]
fn healthy_recordings_become_a_baseline_that_is_run_watched_and_reported() {
    let scratch = Scratch::new();
    scratch.write("healthy/1.wav", wav(8_000, 1, &[sound(9, 0.0), vec![0.0; 16_000]].concat()));
    scratch.write("healthy/2.wav", wav(16_000, 1, &sound(4, 0.0)));
    let learnt = scratch.run("baseline healthy/1.wav -o hum.plan").succeeds().prints("at 8000 Hz, learnt on 9 s");
    assert!(learnt.stderr.contains("left out 2 windows as silent"), "{learnt:?}");
    scratch.run("baseline healthy -o both.plan").succeeds().prints("at 8000 Hz, learnt on 11 s from 2 recordings");

    scratch.write("day.wav", wav(8_000, 1, &[sound(2, 0.0), sound(3, 0.5)].concat()));
    let lines = scratch.run("run hum.plan day.wav --json").succeeds().json_lines();
    assert_eq!(column(&lines, "label"), ["normal", "normal", "abnormal", "abnormal", "abnormal"]);

    let watch = "watch hum.plan --input day.wav --raise-after 2 --log log --began 2027-03-01";
    scratch.run(watch).succeeds().prints("2027-03-01T00:00:04.000Z  +00:00:04  ALARM  abnormal, score");
    let events = column(&scratch.run(&format!("{watch} --json")).succeeds().json_lines(), "event");
    assert_eq!(events[2..], ["window", "window", "window", "window", "alarm", "window", "heartbeat", "stop"]);

    scratch.run("watch hum.plan --input day.wav").succeeds().prints("5 windows; no active alarm; the input ended");

    scratch.run("report log -o page.html").succeeds().prints("2 alarms");
    assert_eq!(String::from_utf8(scratch.read("page.html")).unwrap().matches("data:image/png;base64,iVBOR").count(), 2);
    scratch.run("report log -o log").fails("is an input");
    scratch.run("report day.wav -o page.html").fails("not a log");
}

#[test]
fn a_baseline_is_written_only_if_every_recording_was_read() {
    let scratch = Scratch::new();
    scratch.write("good.wav", wav(8_000, 1, &sound(6, 0.0)));
    scratch.write("brief.wav", wav(8_000, 1, &sound(2, 0.0)));
    scratch.write("short.wav", wav(8_000, 1, &[0.5; 100]));
    scratch.run("baseline good.wav short.wav -o hum.plan").fails("nothing was written");
    scratch.run("baseline brief.wav -o hum.plan").fails("record at least 5");
    scratch.run("baseline good.wav -o good.wav").fails("is an input");
    assert!(!scratch.path("hum.plan").exists());
}

#[test]
fn calibration_makes_other_sounds_unfamiliar_in_a_plan_and_in_a_model() {
    let scratch = Scratch::new();
    scratch.write("known/healthy/noise.wav", wav(8_000, 1, &sound(10, 0.0)));
    scratch.write("both.wav", wav(8_000, 1, &[&sound(1, 0.0)[..1_280], &sound(1, 0.5)[..1_280]].concat()));
    for output in ["new.plan", "new.safetensors"] {
        scratch.run(&format!("calibrate weights/cwt-cnn-bldc.safetensors known -o {output}")).succeeds();
        let lines = scratch.run(&format!("run {output} both.wav --json")).succeeds().json_lines();
        assert_eq!(column(&lines, "status"), ["ok", "unfamiliar"]);
    }
    scratch.run("calibrate new.plan known -o new.plan").fails("is an input");
    scratch.run("calibrate sum.plan known -o other.plan").fails("no `embedding`");
}

#[test]
fn watch_refuses_what_it_cannot_raise_alarms_with() {
    let scratch = Scratch::new();
    scratch.write("day.wav", wav(8_000, 1, &sound(1, 0.0)));
    scratch.run("watch sum.plan --input day.wav").fails("--healthy");
    scratch.run("watch sum.plan").fails("nothing to watch");
    scratch.run("watch sum.plan --input - --format s16le").fails("--rate");
}

#[test]
fn a_baseline_remembers_its_channel_and_can_be_extended() {
    let scratch = Scratch::new();
    let table = |tone| {
        let rows = sound(6, 0.5).into_iter().zip(sound(6, tone)).map(|(x, z)| format!("{x},{z}\n"));
        "x,z\n".to_owned() + &rows.collect::<String>()
    };
    scratch.write("summer.csv", table(0.0));
    scratch.write("winter.csv", table(0.1));
    scratch.write("mono.wav", wav(8_000, 1, &sound(2, 0.0)));
    scratch.write("stereo.wav", wav(8_000, 2, &sound(2, 0.0)));
    let labels =
        |arguments: &str| column(&scratch.run(&format!("run {arguments} --json")).succeeds().json_lines(), "label");
    scratch.run("baseline summer.csv --rate 8000 --channel z -o z.plan").succeeds().prints("dB in the whole spectrum");
    scratch.run("inspect z.plan").succeeds().prints("dB in one band");

    assert_eq!(labels("z.plan summer.csv --rate 8000"), ["normal"; 6]);
    assert_eq!(labels("z.plan summer.csv --rate 8000 --channel x"), ["abnormal"; 6]);
    assert_eq!(labels("z.plan mono.wav"), ["normal"; 2]);
    scratch.run("run z.plan stereo.wav").fails("which the plan was learnt on");
    let events =
        scratch.run("watch z.plan --input summer.csv --rate 8000 --raise-after 2 --json").succeeds().json_lines();
    assert!(!column(&events, "event").contains(&"alarm".into()));

    assert_eq!(labels("z.plan winter.csv --rate 8000"), ["abnormal"; 6]);
    scratch.run("baseline winter.csv --rate 8000 --extend z.plan -o year.plan").succeeds().prints("extended with 6 s");
    assert_eq!(labels("year.plan summer.csv winter.csv --rate 8000"), ["normal"; 12]);
    scratch.run("baseline winter.csv --rate 8000 --extend z.plan -o z.plan").fails("is an input");
    scratch.run("baseline mono.wav --extend sum.plan -o other.plan").fails("only a baseline");
}
