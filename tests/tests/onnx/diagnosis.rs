//! An ONNX network behind a front end.

use corehum_compiler::Options;
use corehum_engine::{Session, Task};
use corehum_tests::onnx::{Message, graph, node, wave};

use crate::{assert_close, assert_refused, plan_with};

const SAMPLES: &str = r#"
labels = ["low", "high"]
front_end = { rate = 8000, window = 80, stages = [{ op = "samples" }] }
"#;
const SPECTROGRAM: &str = r#"
front_end.rate = 8000
front_end.window = 80
front_end.stages = [{ op = "stft", length = 16, hop = 16 }, { name = "bins", op = "spectrogram" }]
outputs = { seen = "y" }
"#;

fn described(text: &str) -> Options {
    Options { description: Some(text.into()), ..Options::default() }
}

/// `ending` after the scores 0 and 1, and after the `odds` 1, whatever the window holds.
fn classifier(ending: Vec<Message>) -> Message {
    let scores = ["flat = Flatten x", "scores = Gemm flat w b", "odds = Gemm flat column one"].map(node);
    let model =
        graph(scores.into_iter().chain(ending)).floats("w", &[80, 2], &[0.0; 160]).floats("b", &[2], &[0.0, 1.0]);
    let model =
        model.floats("column", &[80, 1], &[0.0; 80]).floats("one", &[], &[1.0]).floats("step", &[], &[1.0 / 255.0]);
    model.input("x", "batch time 1").outputs("y").file()
}

#[test]
fn probabilities_are_the_models_own_however_it_ends() {
    let endings = [
        vec![node("y = Identity scores")],
        vec![node("y = Softmax scores")],
        vec![node("y = Sigmoid odds")],
        vec![node("y = Identity odds")],
        vec![node("y = LogSoftmax scores")],
        ["p = Softmax scores", "q = QuantizeLinear p step", "y = DequantizeLinear q step"].map(node).into(),
        vec![node("p = Sigmoid odds"), node("not = Sub one p"), node("y = Concat not p").with("axis", &[1])],
    ];
    for ending in endings {
        let mut session = Session::new(&plan_with(&classifier(ending), &described(SAMPLES)));
        assert_eq!(session.plan().task(), Some(Task::Classifier));
        assert_close(session.diagnose(&wave(80)).unwrap().probabilities(), &[0.268_941_4, 0.731_058_6]);
    }
}

#[test]
fn a_file_may_describe_itself() {
    let entry = Message::default().bytes(1, "corehum").bytes(2, SAMPLES);
    let plan = plan_with(&classifier(vec![node("y = Identity scores")]).bytes(14, entry), &Options::default());
    assert_eq!((plan.rate(), plan.labels()), (Some(8000), &["low", "high"].map(String::from)[..]));
}

#[test]
fn a_stage_is_turned_or_flattened_to_suit_the_input() {
    let file = |shape: &str| graph([node("y = Identity x")]).input("x", shape).outputs("y").file();
    let seen = |shape: &str| {
        let mut session = Session::new(&plan_with(&file(shape), &described(SPECTROGRAM)));
        let stage = session.features(&wave(80)).unwrap().get("bins").unwrap().to_vec();
        (session.forward(&[&stage]).unwrap().get("seen").unwrap().to_vec(), stage)
    };
    for shape in ["batch 1 5 9", "batch 5 9 1", "1 frames 9", "batch 45"] {
        let (seen, stage) = seen(shape);
        assert_eq!(seen, stage, "{shape}");
    }
    let (seen, stage) = seen("batch 9 5");
    assert_eq!(seen, Vec::from_iter((0..45).map(|at| stage[at % 5 * 9 + at / 5])));
    assert_refused(&file("batch 3 15"), &described(SPECTROGRAM), &["input `x`", "[1, 3, 15]", "`bins`"]);
}

#[test]
fn a_stage_that_fits_both_ways_round_needs_the_descriptions_word() {
    let file = |shape: &str| graph([node("y = Identity x")]).input("x", shape).outputs("y").file();
    let square = SPECTROGRAM.replace("window = 80", "window = 144");
    let confirmation = r#"inputs = [{ name = "x", shape = [1, 9, 9] }]"#;
    assert_refused(&file("batch 9 9"), &described(&square), &["both ways round", confirmation]);
    assert_refused(&file("batch rows columns"), &described(SPECTROGRAM), &["both ways round", "[1, 5, 9]"]);

    let mut session = Session::new(&plan_with(&file("batch 9 9"), &described(&format!("{square}{confirmation}"))));
    let stage = session.features(&wave(144)).unwrap().get("bins").unwrap().to_vec();
    assert_eq!(session.forward(&[&stage]).unwrap().get("seen").unwrap(), stage);
}

#[test]
fn an_autoencoders_target_is_normalised_unless_its_output_is_mapped_back() {
    let coder = ["centred = Sub x mean", "z = Div centred spread", "code = MatMul z down", "up = MatMul code back"];
    let (window, spread) = (wave(80), Vec::from_iter((2..82).map(|n| n as f32)));
    let normalised = Vec::from_iter(window.iter().zip(&spread).map(|(x, spread)| (x - 3.0) / spread));
    for (ending, expected) in [
        (&["y = Add up bias"][..], &normalised),
        (&["rebuilt = Add up bias", "wide = Mul rebuilt spread", "y = Add mean wide"], &window),
    ] {
        let model = graph(coder.iter().chain(ending).map(|text| node(text))).floats("mean", &[80], &[3.0; 80]);
        let model = model.floats("spread", &[80], &spread).floats("bias", &[80], &[0.5; 80]);
        let file = model.weights("down", &[80, 4]).weights("back", &[4, 80]).input("x", "1 80").outputs("y").file();
        let mut session = Session::new(&plan_with(&file, &described(SAMPLES)));
        assert_close(session.diagnose(&window).unwrap().outputs().get("target").unwrap(), expected);
    }
}
