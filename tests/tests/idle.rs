//! A session starts no thread unless asked, and its worker sleeps between windows.
//!
//! This is a binary with one test, so that no other test's worker is in the process.

#![cfg(target_os = "linux")]

use std::time::Duration;

use corehum_compiler::{Options, prepare};
use corehum_engine::{Isa, Session};

/// The scheduler's state and switch counts for each worker thread.
fn workers() -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    let statuses = tasks.filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("status")).ok());
    let is_activity = |line: &&str| line.starts_with("State") || line.contains("ctxt_switches");
    statuses
        .filter(|status| status.contains("corehum-worker"))
        .map(|status| status.lines().filter(is_activity).collect())
        .collect()
}

#[test]
fn only_a_second_thread_that_was_asked_for_exists_and_it_sleeps() {
    let model = include_bytes!("../../weights/lightdd-bldc.safetensors");
    let plan = prepare(model, &Options::default(), Isa::best()).unwrap();
    let inputs: Vec<_> = plan.inputs().iter().map(|input| vec![1.0; input.size()]).collect();
    let mut alone = Session::new(&plan);
    alone.forward(&inputs).unwrap();
    assert!(workers().is_empty());

    let mut paired = Session::with_threads(&plan, 2).unwrap();
    paired.forward(&inputs).unwrap();
    // A worker that spins is never asleep, and one that polls keeps switching.
    let stays_asleep = |_| {
        let before = workers();
        std::thread::sleep(Duration::from_millis(100));
        matches!(&before[..], [worker] if worker.contains("sleeping")) && workers() == before
    };
    assert!((0..50).any(stays_asleep), "{:?}", workers());
}
