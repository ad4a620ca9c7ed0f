//! Learning a baseline, then diagnosing with it.

mod broadband;
mod channels;
mod damaged;
mod hum;
mod marked;
mod sounds;

use std::ops::ControlFlow;

use corehum_engine::screening::Source;
use corehum_engine::{Diagnosis, Plan, Session};
use corehum_learn::{BaselineOptions, Corpus, Error, Event, Signal, extend_baseline, learn_baseline};

fn corpus<'a>(recordings: &[&'a [f32]], rate: u32) -> Corpus<'a> {
    let signals = recordings.iter().map(|samples| Signal::Samples(Source::floats(samples), rate.into())).collect();
    Corpus { signals, options: Default::default() }
}

/// The baseline, and the warnings.
fn try_learn(recordings: &[&[f32]], rate: u32, options: &BaselineOptions) -> Result<(Plan, String), Error> {
    try_learn_from(&corpus(recordings, rate), options)
}

fn try_learn_from(corpus: &Corpus<'_>, options: &BaselineOptions) -> Result<(Plan, String), Error> {
    let mut warnings = String::new();
    let learnt = learn_baseline(corpus, options, &mut |event| {
        if let Event::Warning(text) = event {
            warnings += &text;
        }
        ControlFlow::Continue(())
    })?;
    Ok((Plan::from_bytes(&learnt.result.program().to_bytes())?, warnings))
}

fn learn(recordings: &[&[f32]], rate: u32) -> Plan {
    try_learn(recordings, rate, &BaselineOptions::default()).unwrap().0
}

fn extend(plan: &Plan, recording: &[f32]) -> Plan {
    let corpus = corpus(&[recording], plan.rate().unwrap());
    extend_baseline(plan, &corpus, &mut |_| ControlFlow::Continue(())).unwrap().result
}

fn each_window<T>(plan: &Plan, samples: &[f32], look: impl Fn(Diagnosis<'_>) -> T) -> Vec<T> {
    let mut session = Session::new(plan);
    samples.chunks_exact(plan.window_len().unwrap()).map(|window| look(session.diagnose(window).unwrap())).collect()
}

/// Asserts that every window has this label, or this status.
#[track_caller]
fn expect(plan: &Plan, samples: &[f32], expected: &str) {
    let found =
        each_window(plan, samples, |found| (found.label().unwrap_or(found.status().name()).to_owned(), found.score()));
    assert!(!found.is_empty() && found.iter().all(|(name, _)| name == expected), "{found:?} is not all {expected}");
}
