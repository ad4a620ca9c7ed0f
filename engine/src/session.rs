//! The memory for one window at a time, and the ways to run a plan in it.

use corehum_kernels::network::copy::copy_finite;
use corehum_kernels::{ALIGNMENT, FlushDenormals};

use crate::diagnosis::to_probabilities;
use crate::plan::Loaded;
use crate::screening::{Judged, SensorCheck, Source};
use crate::threads::Team;
use crate::{AlignedFloats, Diagnosis, Error, Plan, Status, Tensors};

/// Runs one plan, one window at a time, without allocating. Make one for each thread.
pub struct Session<Memory = AlignedFloats> {
    plan: Plan,
    memory: Memory,
    team: Option<Team>,
}

/// A session taken apart for one run. Denormals are flushed for as long as it lives.
pub(crate) struct Run<'a> {
    pub plan: &'a Loaded,
    pub arena: &'a mut [f32],
    pub scratch: &'a mut [f32],
    probabilities: &'a mut [f32],
    team: Option<&'a Team>,
    _mode: FlushDenormals,
}

impl Session {
    /// A session that runs on the caller's thread.
    pub fn new(plan: &Plan) -> Self {
        Self { plan: plan.clone(), memory: AlignedFloats::zeroed(plan.session_len()), team: None }
    }

    /// A session that shares the network among up to `threads` threads, the caller's included, and at most four.
    ///
    /// Its results are those of one thread to the last bit. It starts only the threads that the network is large enough
    /// to gain from. Each has an arena of its own, and sleeps between windows.
    pub fn with_threads(plan: &Plan, threads: usize) -> Result<Self, Error> {
        Ok(Self { team: Team::spawn(plan, threads)?, ..Self::new(plan) })
    }
}

impl<Memory: AsMut<[f32]>> Session<Memory> {
    /// A session in the caller's `memory`, which must hold at least [`Plan::session_len`] floats.
    pub fn in_memory(plan: &Plan, mut memory: Memory) -> Result<Self, Error> {
        let (expected, floats) = (plan.session_len(), memory.as_mut());
        Error::require_length("floats of session memory", expected, floats.len().min(expected))?;
        floats[..expected].fill(0.0);
        Ok(Self { plan: plan.clone(), memory, team: None })
    }

    /// The plan that this runs.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The threads that a run uses.
    pub fn threads(&self) -> usize {
        self.team.as_ref().map_or(1, Team::threads)
    }

    /// Diagnoses one window of samples at the plan's rate. Several channels lie one after another.
    pub fn diagnose(&mut self, samples: &[f32]) -> Result<Diagnosis<'_>, Error> {
        self.diagnose_from(samples, Source::floats(samples))
    }

    /// Diagnoses one window at the plan's rate, and checks the sensor on the `source` that it was resampled from.
    pub fn diagnose_from(&mut self, samples: &[f32], source: Source<'_>) -> Result<Diagnosis<'_>, Error> {
        let (channels, rate) = (self.plan.channels(), self.plan.rate().unwrap_or(0));
        let source_rate = rate as f32 * (source.samples.len() as f32 / samples.len() as f32);
        let mut run = self.start();
        run.check_window(samples)?;
        let plan = run.plan;
        let labels = &plan.program.labels;
        if labels.names.is_empty() {
            return Err(Error::NoLabels);
        }
        let (SensorCheck { status, clipping }, faulty_channel) = source.check_channels(channels, plan.isa, source_rate);
        let non_finite = Diagnosis { faulty_channel, ..Diagnosis::non_finite(labels) };
        if status == Status::NonFinite {
            return Ok(non_finite);
        }
        run.front_end(samples);
        run.network();
        let Judged { verdict, arena, logits } = plan.screen.judge(run.arena, run.scratch);

        let probabilities = &mut run.probabilities[..logits.len()];
        if !(verdict.is_finite() && copy_finite(plan.isa, logits, probabilities)) {
            return Ok(non_finite);
        }
        to_probabilities(plan.isa, labels, probabilities);
        let status = if status == Status::Ok { verdict.status() } else { status };
        let outputs = Tensors::new(&plan.program.outputs, arena);
        Ok(Diagnosis { status, labels, logits, probabilities, outputs, clipping, faulty_channel, verdict })
    }

    /// Runs the front end alone on one window, and returns all of its [stages](Plan::stages).
    pub fn features(&mut self, samples: &[f32]) -> Result<Tensors<'_>, Error> {
        let mut run = self.start();
        run.check_window(samples)?;
        run.front_end(samples);
        Ok(Tensors::new(run.plan.program.stages(), run.arena))
    }

    /// Runs the network alone on ready tensors, in the order of [`Plan::inputs`], and returns its outputs.
    pub fn forward(&mut self, inputs: &[impl AsRef<[f32]>]) -> Result<Tensors<'_>, Error> {
        let mut run = self.start();
        run.set_inputs(inputs)?;
        run.network();
        if run.plan.program.screening.writes_logits() {
            run.plan.screen.judge(run.arena, run.scratch);
        }
        Ok(Tensors::new(&run.plan.program.outputs, run.arena))
    }

    pub(crate) fn start(&mut self) -> Run<'_> {
        let (plan, memory) = (&*self.plan.0, self.memory.as_mut());
        let aligned = memory.as_ptr().align_offset(ALIGNMENT * size_of::<f32>());
        let (arena, rest) = memory[aligned..].split_at_mut(plan.arena_len);
        let (scratch, rest) = rest.split_at_mut(plan.scratch_len);
        let probabilities = &mut rest[..plan.program.labels.names.len()];
        Run { plan, arena, scratch, probabilities, team: self.team.as_ref(), _mode: FlushDenormals::enable() }
    }
}

impl Run<'_> {
    /// Checks that there is a front end, and that `samples` are a window for it.
    pub fn check_window(&self, samples: &[f32]) -> Result<(), Error> {
        let front_end = self.plan.program.front_end.as_ref().ok_or(Error::NoFrontEnd)?;
        Error::require_length("samples in a window", front_end.window_len(), samples.len())
    }

    fn front_end(&mut self, samples: &[f32]) {
        for step in self.plan.program.front_end_steps() {
            self.plan.run_step(step, samples, self.arena, self.scratch);
        }
    }

    pub fn set_inputs(&mut self, inputs: &[impl AsRef<[f32]>]) -> Result<(), Error> {
        let tensors = &self.plan.program.inputs;
        Error::require_length("input tensors", tensors.len(), inputs.len())?;
        for (index, (tensor, values)) in tensors.iter().zip(inputs).enumerate() {
            Error::require_length("values in an input tensor", tensor.size(), values.as_ref().len())?;
            if !copy_finite(self.plan.isa, values.as_ref(), &mut self.arena[tensor.range()]) {
                return Err(Error::NonFiniteInput(index));
            }
        }
        Ok(())
    }

    fn network(&mut self) {
        match self.team.filter(|team| team.is_whole()) {
            Some(team) => team.run(self.plan, self.arena, self.scratch),
            None => self.plan.run(self.plan.program.network_steps(), &[], self.arena, self.scratch),
        }
    }
}
