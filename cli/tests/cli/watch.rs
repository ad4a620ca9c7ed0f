//! Every kind of plan through `watch`. `monitor/tests` has the rest.

use safetensors::{Dtype, tensor::TensorView};
use serde_json::{Value, json};

use crate::{Scratch, WINDOW, hum, samples_of, wav};

fn noise(samples: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..samples).map(|_| 0.01 * (random.f32() - 0.5)).collect()
}

fn events(scratch: &Scratch, arguments: &str, name: &str) -> Vec<Value> {
    let mut lines = scratch.run(&format!("watch {arguments} --json")).succeeds().json_lines();
    lines.retain(|line| line["event"] == name);
    lines
}

#[test]
fn a_model_of_independent_labels_is_healthy_while_none_holds() {
    let scratch = Scratch::new();
    scratch.run("compile sum.safetensors --spec sum.toml --task multi-label -o any.plan").succeeds();
    scratch.write("day.wav", wav(8_000, 1, &[hum(4_000, 0.125), hum(8_000, 0.0)].concat()));
    let watch = "any.plan --input day.wav --raise-after 0.25 --clear-after 0.25";
    for (name, position) in [("alarm", 0.25), ("clear", 0.75)] {
        let [event] = &events(&scratch, watch, name)[..] else { panic!("expected one {name}") };
        assert_eq!(json!([event["label"], event["position"]]), json!(["high", position]));
    }
    let heartbeat = &events(&scratch, watch, "heartbeat")[0];
    assert_eq!(json!([heartbeat["labels"], heartbeat["healthy"]]), json!([{ "high": 0.5 }, 1.0]));
}

#[test]
fn an_autoencoder_is_watched_by_its_score_once_it_is_calibrated() {
    let scratch = Scratch::new();
    let spec = "layers = [{ name = 'rebuilt', op = 'linear' }]
        front_end = { rate = 8000, window = 80, stages = [{ op = 'samples' }] }";
    scratch.write("coder.toml", spec);
    let weights = [0.01_f32; WINDOW * WINDOW];
    let tensor = TensorView::new(Dtype::F32, vec![WINDOW; 2], bytemuck::cast_slice(&weights)).unwrap();
    scratch.write("coder.safetensors", safetensors::serialize([("rebuilt.weight", tensor)], None).unwrap());
    scratch.run("compile coder.safetensors --spec coder.toml -o raw.plan").succeeds();
    scratch.write("healthy.wav", wav(8_000, 1, &noise(16_000, 1)));
    scratch.write("day.wav", wav(8_000, 1, &[noise(4_000, 2), hum(4_000, 0.0)].concat()));
    scratch.run("watch raw.plan --input day.wav").fails("calibrate");
    scratch.run("calibrate raw.plan healthy.wav -o coder.plan").succeeds();
    let [alarm] = &events(&scratch, "coder.plan --input day.wav --raise-after 0.25", "alarm")[..] else { panic!() };
    assert_eq!(json!([alarm["kind"], alarm["label"], alarm["onset"]]), json!(["fault", "abnormal", 0.5]));
    assert!(alarm["score"].as_f64().unwrap() > 100.0, "{alarm}");
}

#[test]
fn a_plan_of_three_axes_names_the_one_that_moved_or_died_and_keeps_all_as_evidence() {
    let scratch = Scratch::new();
    let table = |z: Vec<f32>| {
        let rows = noise(z.len(), 1).into_iter().zip(noise(z.len(), 2)).zip(z);
        "x,y,z\n".to_owned() + &rows.map(|((x, y), z)| format!("{x},{y},{z}\n")).collect::<String>()
    };
    let rattle: Vec<_> = noise(8_000, 4).iter().zip(hum(8_000, 0.0)).map(|(a, b)| a + b).collect();
    scratch.write("healthy.csv", table(noise(32_000, 3)));
    scratch.write("day.csv", table([rattle, vec![0.0; 8_000]].concat()));
    scratch.run("baseline healthy.csv --rate 4000 --window 1 -o xyz.plan").succeeds();
    let alarms =
        events(&scratch, "xyz.plan --input day.csv --rate 4000 --raise-after 2 --log log --save-audio", "alarm");
    let observed = |index: usize| alarms[index]["observed"].as_str().unwrap();
    assert!(observed(0).contains("dB on channel z") && !observed(0).contains("channel x"), "{alarms:?}");
    assert_eq!(observed(1), "channel z is silent");

    let saved = scratch.path(alarms[0]["audio"].as_str().unwrap());
    assert_eq!(samples_of(&saved), noise(8_000, 1)[4_000..]);
    assert_eq!(hound::WavReader::open(saved).unwrap().spec().channels, 3);

    // The tone is at 500 Hz and -8.7 dB, a quarter of the way up and 0.89 of the way through the colours.
    assert_eq!(alarms[0]["axes"], json!({ "seconds": 1.0, "top_hz": 2_000.0, "range_db": [-80.0, 0.0] }));
    let bytes = std::io::Cursor::new(scratch.read(alarms[0]["picture"].as_str().unwrap()));
    let mut picture = png::Decoder::new(bytes).read_info().unwrap();
    let mut pixels = vec![0; picture.output_buffer_size().unwrap()];
    let frame = picture.next_frame(&mut pixels).unwrap();
    let (row, shade) = pixels.iter().step_by(frame.line_size).enumerate().max_by_key(|(_, shade)| **shade).unwrap();
    assert!((row as f32 / frame.height as f32 - 0.75).abs() < 0.01 && shade.abs_diff(227) <= 1, "{row}: {shade}");
}

#[test]
fn a_recording_with_gaps_has_the_windows_that_run_finds() {
    let scratch = Scratch::new();
    scratch.run("compile sum.safetensors --spec sum.toml --healthy low -o low.plan").succeeds();
    let frames = (0..1_000).chain(9_000..9_050).chain(20_000..21_000);
    let rows = frames.zip(hum(2_050, -0.125)).map(|(frame, sample)| format!("{},{sample}\n", f64::from(frame) / 8e3));
    scratch.write("gaps.csv", "time (s),sound\n".to_owned() + &rows.collect::<String>());
    let starts = |lines: Vec<Value>| {
        Vec::from_iter(lines.iter().map(|line| (line["start"].as_f64().unwrap() * 8e3).round() as u32))
    };
    let watched = starts(events(&scratch, "low.plan --input gaps.csv", "window"));
    assert_eq!(watched, starts(scratch.run("run low.plan gaps.csv --json").succeeds().json_lines()));
    assert_eq!(watched[11..14], [880, 920, 20_000]);
    assert_eq!(events(&scratch, "low.plan --input gaps.csv", "gap").len(), 2);
}
