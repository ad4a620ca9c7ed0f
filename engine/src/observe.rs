//! Looking at the arena between the network's steps.

use crate::format::{Layer, Step};
use crate::{Error, Session};

impl<Memory: AsMut<[f32]>> Session<Memory> {
    /// Runs the network on ready tensors on one thread, and shows `observer` the arena after each step.
    pub fn observe(
        &mut self,
        inputs: &[impl AsRef<[f32]>],
        mut observer: impl FnMut(&Layer, &Step, &[f32]),
    ) -> Result<(), Error> {
        let mut run = self.start();
        run.set_inputs(inputs)?;
        let program = &run.plan.program;
        for index in program.network_steps() {
            run.plan.run(index..index + 1, &[], run.arena, run.scratch);
            observer(&program.layers[program.steps[index].layer], &program.steps[index], run.arena);
        }
        Ok(())
    }
}
