//! Plans and the naive reference against PyTorch. `tests/fixtures/network/generate.py` makes the cases.

use corehum_compiler::{Options, compile, import, reference};
use corehum_engine::{Isa, Plan, Session};
use corehum_tests::model::assert_close;
use safetensors::SafeTensors;

use crate::read;

fn wave(len: usize) -> Vec<f32> {
    (0..len).map(|index| ((index * index % 1009 + index) % 257) as f32 / 64.0 - 2.0).collect()
}

/// Checks every output of a case, and returns the values that PyTorch gave.
fn check(case: &str, options: &Options) -> Vec<Vec<f32>> {
    let (model, expected) = (
        read(&format!("tests/fixtures/network/{case}.safetensors")),
        read("tests/fixtures/network/expected.safetensors"),
    );
    let (program, file) = (compile(&model, options).unwrap(), SafeTensors::deserialize(&expected).unwrap());
    let inputs: Vec<_> = program.inputs.iter().map(|input| wave(input.size())).collect();
    let naive = reference::evaluate(&import(&model, options).unwrap(), &inputs);
    let mut checked = Vec::new();
    for (output, naive) in program.outputs.iter().zip(naive) {
        let view = file.tensor(&format!("{case}/{}", output.name)).unwrap();
        let expected: Vec<f32> = bytemuck::pod_collect_to_vec(view.data());
        assert_eq!(output.shape, view.shape());
        assert_close(&naive, &expected, 1e-6, format_args!("the reference's `{}`", output.name));
        for isa in Isa::available() {
            let mut session = Session::new(&Plan::from_program(program.clone(), isa).unwrap());
            let found = session.forward(&inputs).unwrap().get(&output.name).unwrap();
            assert_close(found, &expected, 1e-5, format_args!("`{}` on {isa}", output.name));
        }
        checked.push(expected);
    }
    checked
}

/// Covers BatchNorm's epsilon, ceil mode, and a flatten whose sides are unequal.
#[test]
fn image_operators_match() {
    assert_eq!(check("images", &Options::default()).len(), 7);
}

/// Covers gate order, both biases, no biases, stacked layers and both directions.
#[test]
fn sequence_operators_match_and_the_final_state_is_not_the_last_output() {
    let [final_state, last_output, _] = &check("sequences", &Options::default())[..] else { panic!("three outputs") };
    assert_eq!(final_state[..5], last_output[..5]);
    assert_ne!(final_state[5..], last_output[5..]);
}

#[test]
fn the_bundled_architectures_take_other_widths_from_the_tensors() {
    for (name, description) in corehum_compiler::ARCHITECTURES {
        let logits = check(name, &Options::default()).remove(0);
        let options = Options { description: Some(description.into()), ..Options::default() };
        let program = compile(read(&format!("tests/fixtures/network/{name}.safetensors")), &options).unwrap();
        let plan = Plan::from_program(program, Isa::best()).unwrap();
        let inputs: Vec<_> = plan.inputs().iter().map(|input| wave(input.size())).collect();
        assert_close(Session::new(&plan).forward(&inputs).unwrap().get("logits").unwrap(), &logits, 1e-5, name);
        assert_eq!(plan.labels().len(), logits.len());
    }
}
