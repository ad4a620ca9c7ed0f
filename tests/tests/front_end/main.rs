//! The front ends, from a description to their stages, on every kernel set.

mod definitions;
mod descriptions;
mod libraries;
mod lines;
mod naive;
mod plans;
mod signals;

use std::collections::BTreeMap;

use corehum_compiler::compile_front_end;
use corehum_engine::{Isa, Plan, Session};
use corehum_tests::allocations::{self, Counting};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

type Stages = BTreeMap<String, Vec<f32>>;

/// Every stage of each of `signals`, on each kernel set.
///
/// A window of NaN goes first, so that anything read before it is written shows. No run may allocate.
fn run_all(description: &str, signals: &[&[f32]]) -> Vec<(Isa, Vec<Stages>)> {
    let program = compile_front_end(description).unwrap_or_else(|error| panic!("{error} in\n{description}"));
    let run = |isa| {
        let plan = Plan::from_program(program.clone(), isa).unwrap();
        let (mut session, poison) = (Session::new(&plan), vec![f32::NAN; signals[0].len()]);
        assert_eq!(allocations::on_this_thread(|| assert!(session.features(&poison).is_ok())), 0);
        let results = signals.iter().map(|signal| {
            let mut stages: Stages =
                plan.stages().iter().map(|stage| (stage.name.clone(), Vec::with_capacity(stage.size()))).collect();
            let allocations = allocations::on_this_thread(|| {
                let tensors = session.features(signal).unwrap();
                stages.iter_mut().for_each(|(name, values)| values.extend(tensors.get(name).unwrap()));
            });
            assert_eq!(allocations, 0);
            stages
        });
        (isa, results.collect())
    };
    Isa::available().map(run).collect()
}

fn run(description: &str, signal: &[f32]) -> impl Iterator<Item = (Isa, Stages)> + use<> {
    run_all(description, &[signal]).into_iter().map(|(isa, mut results)| (isa, results.remove(0)))
}

/// The largest and the mean absolute error. A NaN makes the mean NaN.
fn errors<T: Copy + Into<f64>>(found: &[f32], expected: &[T]) -> [f64; 2] {
    assert_eq!(found.len(), expected.len());
    let errors = found.iter().zip(expected).map(|(&found, &expected)| (f64::from(found) - expected.into()).abs());
    [errors.clone().fold(0.0, f64::max), errors.sum::<f64>() / found.len() as f64]
}

#[track_caller]
fn assert_within<T: Copy + Into<f64>>(found: &[f32], expected: &[T], tolerance: f64, context: impl std::fmt::Debug) {
    let [largest, mean] = errors(found, expected);
    assert!(largest <= tolerance && !mean.is_nan(), "{context:?}: off by {largest:e}, {mean:e} on average");
}

fn peak(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |peak, value| value.abs().max(peak))
}

fn noise(len: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.f32() - 0.5).collect()
}

/// A bundled description with each of `changes` made.
fn bundled(name: &str, changes: &[(&str, &str)]) -> String {
    changes.iter().fold(corehum_compiler::architecture(name).unwrap().to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{name} has no `{old}`");
        text.replace(old, new)
    })
}
