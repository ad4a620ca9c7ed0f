//! Running a plan never allocates, on any kernel set or thread, not even the first time.
//!
//! This is a binary with one test, so that it can count the allocations of the whole process.

use std::ops::ControlFlow;

use corehum_compiler::{Options, Precision, compile};
use corehum_engine::screening::{Meter, Source, Symptom};
use corehum_engine::{Isa, Plan, Session};
use corehum_learn::{BaselineOptions, Corpus, Signal, learn_baseline};
use corehum_tests::allocations::{Counting, in_process};
use corehum_tests::model::uniform;
use corehum_tests::random_network::random_network;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const MODELS: [&[u8]; 2] = [
    include_bytes!("../../weights/lightdd-bldc.safetensors"),
    include_bytes!("../../weights/cwt-cnn-bldc.safetensors"),
];

fn a_hum_baseline_never_allocates() {
    let hum: Vec<_> = (0..40_000).map(|index| 0.1 * (index as f32 * 0.0785).sin()).collect();
    let corpus = Corpus { signals: vec![Signal::Samples(Source::floats(&hum), 8_000.0)], options: Default::default() };
    let learnt = learn_baseline(&corpus, &BaselineOptions::default(), &mut |_| ControlFlow::Continue(())).unwrap();
    let louder: Vec<_> = hum[..8_000].iter().map(|sample| 3.0 * sample).collect();
    for isa in Isa::available() {
        let mut session = Session::new(&Plan::from_program(learnt.result.program().clone(), isa).unwrap());
        let allocations = in_process(|| {
            let diagnosis = session.diagnose(&louder).unwrap();
            assert!(diagnosis.shows(Symptom::EvenHarmonics) && diagnosis.background().is_some());
            assert!(diagnosis.findings().any(|finding| finding.harmonic == 2 && diagnosis.could_show(&finding)));
        });
        assert_eq!(allocations, 0, "{isa}");
    }
}

#[test]
fn running_never_allocates() {
    a_hum_baseline_never_allocates();
    for (model, precision) in MODELS
        .into_iter()
        .flat_map(|model| [Precision::F32, Precision::F16, Precision::Int8].map(|precision| (model, precision)))
    {
        let program = compile(model, &Options { precision, ..Options::default() }).unwrap();
        for (isa, threads) in Isa::available().flat_map(|isa| [(isa, 1), (isa, 2), (isa, 4)]) {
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
