//! A damaged front end or description is refused, or runs without a panic.

use corehum_compiler::compile_front_end;
use corehum_engine::{Isa, Plan, Session};
use corehum_tests::footprints::assert_steps_keep_to_their_footprints;
use serde_json::{Value, json};

use crate::noise;

const EVERY_STEP: &str = r#"front_end = { rate = 100, window = 40, level = "rms", stages = [
    { op = "samples" },
    { op = "cwt", name = "exact", wavelet = "mexh", scales = [2], hop = 8 },
    { op = "stft", length = 7, hop = 9, fft = 10, padding = "reflect" },
    { op = "spectrogram", first_bin = 1 },
    { op = "mel", input = "stft", bands = 2, log = { floor = 1e-9, depth = 9 } },
    { op = "dct", first = 1, count = 1, lifter = 2 },
    { op = "delta", width = 3, order = 2, edges = "fit" },
    { op = "dynamics" },
    { op = "pick", columns = [2, 0] },
    { op = "cwt", wavelet = "morl", scales = [1, 3], hop = 3, pool = [1, 4], log = { offset = 1 }, pywavelets.precision = 6 },
    { op = "image", shading = "contours", canvas = [3, 2] },
    { op = "resize", size = [2, 2] },
    { op = "transpose" },
    { op = "image", name = "fixed", input = "mel", range = [0, 1] },
    { op = "periodogram", length = 30 },
    { op = "harmonics", mains = 27, count = 1 },
    { op = "envelope_spectrum", edges = [10, 30, 50], hop = 2 },
    { op = "between_harmonics", mains = 9, count = 2, edges = [0, 20], log = { floor = 1e-9 } },
] }"#;

/// The JSON pointer of every number and list in `value`.
fn places(value: &Value, path: String) -> Vec<String> {
    match value {
        Value::Object(map) => map.iter().flat_map(|(key, value)| places(value, format!("{path}/{key}"))).collect(),
        Value::Array(list) => {
            let inner = list.iter().enumerate().flat_map(|(index, value)| places(value, format!("{path}/{index}")));
            inner.chain([path.clone()]).collect()
        }
        Value::Number(_) => vec![path],
        _ => Vec::new(),
    }
}

fn variations(value: &Value) -> Vec<Value> {
    match (value.as_array(), value.as_i64()) {
        (Some(list), _) => vec![json!([]), json!(list.get(1..)), json!([&list[..], list].concat())],
        (_, Some(number)) => {
            let near = [0, 1, number - 1, number + 1, 2 * number, 40, -9, 1 << 25, i32::MIN.into(), i32::MAX.into()];
            near.map(Value::from).into_iter().chain([json!(1u64 << 62), json!(u64::MAX)]).collect()
        }
        _ => [0.0, -1.0, 1e-45, 3e38, 1e300].map(Value::from).into(),
    }
}

#[test]
fn every_step_keeps_to_its_footprint() {
    let program = compile_front_end(EVERY_STEP).unwrap();
    Isa::available().for_each(|isa| assert_steps_keep_to_their_footprints(&program, isa));
}

#[test]
fn no_single_change_makes_a_front_end_panic() {
    let program = compile_front_end(EVERY_STEP).unwrap();
    let original = serde_json::to_value((&program.front_end, &program.layers, &program.steps)).unwrap();
    let (mut ran, mut refused) = (0, 0);
    for (place, isa) in places(&original, String::new()).iter().zip(Isa::available().collect::<Vec<_>>().iter().cycle())
    {
        for value in variations(original.pointer(place).unwrap()) {
            let (mut changed, mut program) = (original.clone(), program.clone());
            *changed.pointer_mut(place).unwrap() = value;
            let Ok(parts) = serde_json::from_value(changed) else { continue };
            (program.front_end, program.layers, program.steps) = parts;
            match Plan::from_program(program, *isa) {
                Ok(plan) => ran += u32::from(Session::new(&plan).features(&noise(plan.window().unwrap())).is_ok()),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(ran > 100 && refused > 500, "{ran} ran and {refused} were refused");
}

#[test]
fn no_number_in_a_description_makes_the_compiler_panic() {
    let starts = EVERY_STEP.match_indices(|digit: char| digit.is_ascii_digit()).map(|(at, _)| at);
    let (mut ran, mut refused) = (0, 0);
    for start in starts.filter(|&at| EVERY_STEP[..at].ends_with([' ', '['])) {
        let end = start + EVERY_STEP[start..].find([',', ' ', ']']).unwrap();
        for number in ["0", "1", "2", "40", "255", "-1", "0.07", "1e-300", "1e300", "nan", "9223372036854775807"] {
            match compile_front_end(&[&EVERY_STEP[..start], number, &EVERY_STEP[end..]].concat()) {
                Ok(program) => {
                    let plan = Plan::from_program(program, Isa::best()).unwrap();
                    let (mut session, signal) = (Session::new(&plan), noise(plan.window().unwrap()));
                    let stages = session.features(&signal).unwrap();
                    let finite = |name| stages.get(name).unwrap().iter().all(|value| value.is_finite());
                    assert!(plan.stages().iter().all(|stage| finite(&stage.name)), "{number} at byte {start}");
                    ran += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(ran > 50 && refused > 100, "{ran} ran and {refused} were refused");
}
