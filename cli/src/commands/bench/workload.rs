//! The inputs that a benchmark rotates through, and one run on each.

use std::{
    fs::File,
    hint::black_box,
    io::Read,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use corehum_engine::{LayerTime, Plan, Session};
use corehum_recording::{ReadOptions, Windowing};
use serde::Serialize;

use crate::inputs::Input;

/// A longer recording gives only its first windows.
const MOST_VALUES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    All,
    FrontEnd,
    Network,
}

impl Stage {
    pub fn description(self) -> &'static str {
        match self {
            Self::All => "samples to probabilities",
            Self::FrontEnd => "samples to features",
            Self::Network => "features to logits",
        }
    }
}

pub struct Workload {
    pub stage: Stage,
    /// For each window, the network's inputs if it runs alone, and otherwise the samples.
    cases: Vec<Vec<Vec<f32>>>,
}

impl Workload {
    /// `count` windows of seeded noise. A model without a front end gets noise as its tensors.
    pub fn noise(plan: &Plan, stage: Stage, count: usize) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(50);
        let mut noise = |length: usize| (0..length).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
        if let Some(window) = plan.window_len() {
            return Self::of_windows(plan, stage, (0..count).map(|_| Ok(noise(window))));
        }
        ensure!(stage != Stage::FrontEnd, corehum_engine::Error::NoFrontEnd);
        let cases = (0..count).map(|_| plan.inputs().iter().map(|input| noise(input.size())).collect()).collect();
        Ok(Self { stage: Stage::Network, cases })
    }

    /// The examples in a file of raw floats. Each has the values of all the network's inputs, in order.
    pub fn tensors(plan: &Plan, path: &Path) -> Result<Self> {
        let (file, sizes) = (File::open(path)?, || plan.inputs().iter().map(|input| input.size()));
        let (len, each) = (file.metadata()?.len(), (sizes().sum::<usize>() * size_of::<f32>()) as u64);
        ensure!(
            len > 0 && len.is_multiple_of(each),
            "it has {len} bytes; expected a multiple of {each}, for raw f32 values"
        );
        let mut bytes = Vec::new();
        file.take(((MOST_VALUES * size_of::<f32>()) as u64).next_multiple_of(each)).read_to_end(&mut bytes)?;
        let mut values = bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        let example = |_| sizes().map(|size| values.by_ref().take(size).collect()).collect();
        Ok(Self { stage: Stage::Network, cases: (0..bytes.len() as u64 / each).map(example).collect() })
    }

    /// The windows of a recording, resampled beforehand.
    pub fn recorded(plan: &Plan, stage: Stage, path: &Path, options: &ReadOptions) -> Result<Self> {
        let windowing = Windowing::of(plan)?.whole_windows();
        let read = || {
            let windows = Input::from(path.to_owned()).open(options)?.windows(&windowing)?;
            Self::of_windows(plan, stage, windows.map(|window| Ok(window?.samples().to_vec())))
        };
        read().with_context(|| path.display().to_string())
    }

    fn of_windows(plan: &Plan, stage: Stage, windows: impl Iterator<Item = Result<Vec<f32>>>) -> Result<Self> {
        let (mut cases, mut values, mut session) = (Vec::new(), 0, None);
        for samples in windows {
            let mut case = vec![samples?];
            // The engine returns early on these, which would flatter the timings.
            if !case[0].iter().all(|sample| sample.is_finite()) {
                continue;
            }
            if stage == Stage::Network {
                let features = session.get_or_insert_with(|| Session::new(plan)).features(&case[0])?;
                case = plan.inputs().iter().filter_map(|input| Some(features.get(&input.name)?.to_vec())).collect();
            }
            values += case.iter().map(Vec::len).sum::<usize>();
            cases.push(case);
            if values >= MOST_VALUES {
                break;
            }
        }
        ensure!(!cases.is_empty(), "every window holds NaN or infinity");
        Ok(Self { stage, cases })
    }

    pub fn len(&self) -> usize {
        self.cases.len()
    }

    /// Times run number `run`.
    pub fn time(&self, run: usize, session: &mut Session) -> Result<Duration> {
        let case = &self.cases[run % self.len()];
        let started = Instant::now();
        match self.stage {
            Stage::All => _ = black_box(session.diagnose(&case[0])?),
            Stage::FrontEnd => _ = black_box(session.features(&case[0])?),
            Stage::Network => _ = black_box(session.forward(case)?),
        }
        Ok(started.elapsed())
    }

    /// Times each step of run number `run`.
    pub fn profile(&self, run: usize, session: &mut Session) -> Result<Vec<LayerTime>> {
        let case = &self.cases[run % self.len()];
        let mut steps =
            if self.stage == Stage::Network { session.profile_forward(case) } else { session.profile(&case[0]) }?;
        steps.retain(|step| step.layer.front_end || self.stage != Stage::FrontEnd);
        Ok(steps)
    }
}
