//! Running a network's steps.

mod verify;
mod worker;

use std::ops::Range;

use corehum_kernels::network::{Call, Layer, Parameters};
pub use worker::Worker;

use crate::format::{Constant, Constants, Program, Step};
use crate::{Error, Isa};

/// A network whose every step has been verified.
pub struct Network {
    layers: Vec<Layer>,
    steps: Vec<Step>,
    weights: Vec<Constant>,
    constants: Constants,
}

impl Network {
    pub fn new(program: &Program, isa: Isa) -> Result<Self, Error> {
        verify::sizes(program)?;
        let mut layers = Vec::with_capacity(program.network.layers.len());
        for layer in &program.network.layers {
            let weights = program.constants.weights(layer.weights.unwrap_or_default())?;
            let bias = &program.constants.floats(layer.bias.unwrap_or_default())?;
            let prepared = Layer::new(isa, &layer.shape, Parameters { weights, bias });
            layers.push(prepared.map_err(|problem| verify::invalid(layer, problem))?);
        }
        verify::steps(program, &layers)?;
        let weights = program.network.layers.iter().map(|layer| layer.weights.unwrap_or_default()).collect();
        Ok(Self { layers, steps: program.network.steps.clone(), weights, constants: program.constants.clone() })
    }

    pub fn scratch_len(&self) -> usize {
        self.layers.iter().map(Layer::scratch_len).max().unwrap_or(0)
    }

    pub fn all_steps(&self) -> Range<usize> {
        0..self.steps.len()
    }

    pub fn run(&self, steps: Range<usize>, arena: &mut [f32], scratch: &mut [f32]) {
        for &Step(layer, rows, offsets) in &self.steps[steps] {
            let weights = self.constants.stored(self.weights[layer]).expect("every constant was verified");
            self.layers[layer].run(Call { rows, offsets }, weights, arena, scratch);
        }
    }
}
