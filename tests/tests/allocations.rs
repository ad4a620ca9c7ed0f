//! Running a plan never allocates, on any kernel set or thread, not even the first time.
//!
//! This is a binary with one test, so that it can count the allocations of the whole process.

use corehum_compiler::{Options, Precision, compile};
use corehum_engine::screening::Meter;
use corehum_engine::{Isa, Plan, Session};
use corehum_tests::allocations::{Counting, in_process};
use corehum_tests::model::uniform;
use corehum_tests::random_network::random_network;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const MODELS: [&[u8]; 2] = [
    include_bytes!("../../weights/lightdd-bldc.safetensors"),
    include_bytes!("../../weights/cwt-cnn-bldc.safetensors"),
];

#[test]
fn running_never_allocates() {
    for (model, precision) in MODELS.into_iter().flat_map(|model| [(model, Precision::F32), (model, Precision::F16)]) {
        let program = compile(model, &Options { precision, ..Options::default() }).unwrap();
        for (isa, threads) in Isa::available().flat_map(|isa| [(isa, 1), (isa, 2)]) {
            let plan = Plan::from_program(program.clone(), isa).unwrap();
            let noise = uniform(&mut fastrand::Rng::with_seed(0), plan.window().unwrap(), -0.1, 0.1);
            let broken = vec![f32::NAN; noise.len()];
            let mut session = Session::with_threads(&plan, threads).unwrap();
            let mut meter = Meter::new(&plan, None).unwrap();
            let allocations = in_process(|| {
                assert_eq!(session.diagnose(&noise).unwrap().probabilities().len(), plan.labels().len());
                assert!(session.diagnose(&broken).unwrap().label().is_none());
                assert!(meter.measure(&noise).unwrap().is_some());
                assert!(session.diagnose(&noise[1..]).is_err());
            });
            assert_eq!(allocations, 0, "{isa} with {threads} threads");
        }
    }
    for model in (0..40).map(|seed| random_network(seed, 10, 800)) {
        let (program, inputs) = (model.compile().unwrap(), model.test_inputs());
        for isa in Isa::available() {
            let mut session = Session::new(&Plan::from_program(program.clone(), isa).unwrap());
            assert_eq!(in_process(|| assert!(session.forward(&inputs).is_ok())), 0, "{isa}:\n{}", model.description());
        }
    }
}
