//! Where a run's time goes.

use std::time::{Duration, Instant};

use crate::session::Run;
use crate::{Error, LayerSummary, Session};

/// The time that one entry of [`Plan::summary`](crate::Plan::summary) took.
#[derive(Clone, Debug)]
pub struct LayerTime {
    /// The step or layer.
    pub layer: LayerSummary,
    /// Its time over all of its calls, in one run.
    pub time: Duration,
}

impl<Memory: AsMut<[f32]>> Session<Memory> {
    /// Runs the front end and the network once on one thread, timing every step. Unlike a plain run, this allocates.
    pub fn profile(&mut self, samples: &[f32]) -> Result<Vec<LayerTime>, Error> {
        let mut times = self.untimed_layers();
        let run = self.start();
        let front_end = run.front_end(samples)?;
        for step in front_end.all_steps() {
            times[step].time = time(|| front_end.run(step..step + 1, samples, run.arena, run.scratch));
        }
        time_network(run, &mut times[front_end.all_steps().end..]);
        Ok(times)
    }

    /// Like [`Self::profile`], but for the network alone, on ready tensors.
    pub fn profile_forward(&mut self, inputs: &[impl AsRef<[f32]>]) -> Result<Vec<LayerTime>, Error> {
        let mut times = self.untimed_layers();
        times.retain(|entry| !entry.layer.front_end);
        let mut run = self.start();
        run.set_inputs(inputs)?;
        time_network(run, &mut times);
        Ok(times)
    }

    fn untimed_layers(&self) -> Vec<LayerTime> {
        self.plan().summary().into_iter().map(|layer| LayerTime { layer, time: Duration::ZERO }).collect()
    }
}

fn time_network(run: Run<'_>, times: &mut [LayerTime]) {
    for (index, step) in run.plan.program.network.steps.iter().enumerate() {
        times[step.0].time += time(|| run.plan.network.run(index..index + 1, run.arena, run.scratch));
    }
}

fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}
