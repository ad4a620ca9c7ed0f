//! The shipped models on the shipped clips: the front end, the network, and samples to probabilities.

use std::hint::black_box;
use std::path::Path;

use corehum_compiler::{Options, prepare};
use corehum_engine::{Isa, Plan, Session};
use corehum_recording::{ReadOptions, Recording, Windowing, find_recordings};

use crate::{Criterion, measure};

const WEIGHTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../weights");

pub fn bench(criterion: &mut Criterion, isa: Isa) {
    for name in ["lightdd", "cwt-cnn"] {
        let file = Plan::read_file(&Path::new(WEIGHTS).join(format!("{name}-simulated.safetensors"))).unwrap();
        let plan = prepare(&file, &Options::default(), isa).unwrap();
        let mut session = Session::new(&plan);
        let windows = first_window_of_each_clip(&plan);
        let features: Vec<_> = windows.iter().map(|window| network_inputs(&mut session, window)).collect();
        let (mut windows, mut features) = (windows.iter().cycle(), features.iter().cycle());
        let (front_end, network) = plan.summary().into_iter().partition(|layer| layer.front_end);

        measure(criterion, name, "front end", front_end, |bencher| {
            bencher.iter(|| _ = black_box(session.features(windows.next().unwrap()).unwrap()));
        });
        measure(criterion, name, "network", network, |bencher| {
            bencher.iter(|| _ = black_box(session.forward(features.next().unwrap()).unwrap()));
        });
        measure(criterion, name, "samples to probabilities", plan.summary(), |bencher| {
            bencher.iter(|| _ = black_box(session.diagnose(windows.next().unwrap()).unwrap()));
        });
    }
}

fn first_window_of_each_clip(plan: &Plan) -> Vec<Vec<f32>> {
    let windowing = Windowing::of(plan).unwrap();
    let first_window = |path| {
        let mut windows = Recording::open(path, &ReadOptions::default()).unwrap().windows(&windowing).unwrap();
        windows.next().unwrap().unwrap().samples().to_vec()
    };
    find_recordings(&Path::new(WEIGHTS).join("clips")).unwrap().into_iter().map(first_window).collect()
}

fn network_inputs(session: &mut Session, window: &[f32]) -> Vec<Vec<f32>> {
    let plan = session.plan().clone();
    let stages = session.features(window).unwrap();
    plan.inputs().iter().map(|input| stages.get(&input.name).unwrap().to_vec()).collect()
}
