//! Where a run's time goes.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::session::Run;
use crate::{Error, LayerSummary, Session};

/// The time that one entry of [`Plan::summary`](crate::Plan::summary) took.
#[derive(Clone, Debug)]
pub struct LayerTime {
    /// The layer.
    pub layer: LayerSummary,
    /// Its time over all of its calls, in one run.
    pub time: Duration,
}

impl<Memory: AsMut<[f32]>> Session<Memory> {
    /// Runs the front end and the network once on one thread, timing every step. Unlike a plain run, this allocates.
    pub fn profile(&mut self, samples: &[f32]) -> Result<Vec<LayerTime>, Error> {
        let (layers, run) = (self.plan().summary(), self.start());
        run.check_window(samples)?;
        let steps = 0..run.plan.program.steps.len();
        Ok(time_steps(run, steps, samples, layers))
    }

    /// Like [`Self::profile`], but for the network alone, on ready tensors.
    pub fn profile_forward(&mut self, inputs: &[impl AsRef<[f32]>]) -> Result<Vec<LayerTime>, Error> {
        let (layers, mut run) = (self.plan().summary(), self.start());
        run.set_inputs(inputs)?;
        let steps = run.plan.program.network_steps();
        let mut times = time_steps(run, steps, &[], layers);
        times.retain(|entry| !entry.layer.front_end);
        Ok(times)
    }
}

fn time_steps(run: Run<'_>, steps: Range<usize>, samples: &[f32], layers: Vec<LayerSummary>) -> Vec<LayerTime> {
    let mut times: Vec<_> = layers.into_iter().map(|layer| LayerTime { layer, time: Duration::ZERO }).collect();
    for step in steps {
        let start = Instant::now();
        run.plan.run_step(step, samples, run.arena, run.scratch);
        times[run.plan.program.steps[step].layer].time += start.elapsed();
    }
    times
}
