//! The ONNX importer, on small files that are written here. `.ci/checks/onnx.sh` checks each operator's arithmetic.

mod damaged;
mod diagnosis;
mod external;
mod folding;
mod layouts;
mod ports;
mod refusals;

use corehum_compiler::{OnnxOptions, Options, prepare};
use corehum_engine::{Isa, Plan, Session};
use corehum_tests::onnx::Message;

fn plan_with(file: &Message, options: &Options) -> Plan {
    prepare(file, options, Isa::best()).unwrap_or_else(|error| panic!("{error}"))
}

fn plan(graph: Message) -> Plan {
    plan_with(&graph.file(), &Options::default())
}

fn with_onnx(onnx: OnnxOptions) -> Options {
    Options { onnx, ..Options::default() }
}

/// The first output.
fn forward(plan: &Plan, inputs: &[&[f32]]) -> Vec<f32> {
    Session::new(plan).forward(inputs).unwrap().get(&plan.outputs()[0].name).unwrap().to_vec()
}

#[track_caller]
fn assert_refused(file: &Message, options: &Options, parts: &[&str]) {
    let message = prepare(file, options, Isa::best()).map(|_| ()).expect_err("it compiles").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}\nlacks one of {parts:?}");
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32]) {
    let is_close = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(is_close, "{found:?}\nis not\n{expected:?}");
}
