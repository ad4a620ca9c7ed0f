//! Files that a release wrote must open in every later one. These fixtures are never regenerated, only added to.

use corehum_compiler::{Options, compile};
use corehum_engine::format::Program;
use corehum_engine::self_check::Comparison;
use corehum_engine::{Isa, Plan};

use crate::read;

/// Each plan carries a test input, with the values that it gave when the plan was made.
fn assert_still_computes_the_same(program: &Program, name: &str) {
    for isa in Isa::available() {
        let comparisons = Plan::from_program(program.clone(), isa).unwrap().self_check().unwrap().unwrap();
        assert!(
            !comparisons.is_empty() && comparisons.iter().all(Comparison::agrees),
            "{name} on {isa}: {comparisons:?}"
        );
    }
}

#[test]
fn version_1_plans_open() {
    for name in ["lightdd", "cwt-cnn-f16", "images", "sequences", "stages"] {
        let program = Program::from_bytes(&read(&format!("tests/fixtures/stored/v1-{name}.plan"))).unwrap();
        assert_still_computes_the_same(&program, name);
    }
}

#[test]
fn version_2_plans_open() {
    for name in ["cwt-cnn-f16", "hum", "images", "layer-norm", "sequences", "stages"] {
        let program = Program::from_bytes(&read(&format!("tests/fixtures/stored/v2-{name}.plan"))).unwrap();
        assert_still_computes_the_same(&program, name);
    }
}

#[test]
fn version_1_model_files_open() {
    for name in ["lightdd", "cwt-cnn"] {
        let program =
            compile(read(&format!("tests/fixtures/stored/v1-{name}.safetensors")), &Options::default()).unwrap();
        assert_eq!(program.self_check.as_ref().unwrap().reference, corehum_engine::self_check::Reference::Export);
        assert_still_computes_the_same(&program, name);
    }
}
