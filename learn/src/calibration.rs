//! What a trained network's embedding looks like on known input.

use std::collections::BTreeMap;

use corehum_compiler::calibration::{CENTRES_TENSOR, WHITENING_TENSOR, embedding_width};
use corehum_engine::format::Program;
use corehum_engine::screening::{CENTRES, Screening};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::Known;
use super::fit::{Fit, Point, Recipe, count_windows, fit, points};
use crate::Error;
use crate::error::ensure;

/// Little shrinkage, because foreign input shows most in the directions that known input never takes.
/// The margin allows for the network having been trained on the very recordings that it is calibrated on.
const RECIPE: Recipe =
    Recipe { between_centres: false, shrinkage: 0.003, least_variance: 0.0, margin: 1.25, least_reach: 0.01 };

/// The region of embeddings that a model may give a label to.
#[derive(Clone, Debug)]
pub struct Calibration(Fit);

impl Calibration {
    /// The number of values in the embedding of `program`, if that can be calibrated.
    pub fn width(program: &Program) -> Result<usize, Error> {
        let is_baseline = matches!(program.screening, Screening::Baseline(_));
        ensure!(!is_baseline, "a baseline calls unfamiliar input `abnormal`, so it takes no calibration");
        Ok(embedding_width(program)?)
    }

    /// Learns one centre for each label, and the spread around them.
    pub fn learn(width: usize, known: &[Known]) -> Result<Self, Error> {
        count_windows(width, known)?;
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        known.iter().for_each(|known| classes.entry(&known.label).or_default().push(known));
        CENTRES.check(classes.len())?;
        let members = classes.values().enumerate().flat_map(|(group, recordings)| {
            points(width, recordings, 2).into_iter().flatten().map(move |point| Point { group, ..point })
        });
        fit(width, &members.collect::<Vec<_>>(), &RECIPE).map(|(fit, _)| Self(fit))
    }

    /// Lets input lie `tolerance` times as far from what is known before it is unfamiliar.
    pub fn with_tolerance(mut self, tolerance: f32) -> Result<Self, Error> {
        self.0.widen(tolerance).map(|()| self)
    }

    /// `program` with this calibration, in place of any that it had.
    pub fn apply(&self, mut program: Program) -> Result<Program, Error> {
        self.install(&mut program)?;
        Ok(corehum_compiler::verified(program)?)
    }

    /// A safetensors `model` with this calibration, in place of any that it had. Compiling it keeps the calibration.
    pub fn store(&self, model: &[u8]) -> Result<Vec<u8>, Error> {
        let Fit { width, centres, whitening } = &self.0;
        let store = || {
            let mut tensors: BTreeMap<_, _> = SafeTensors::deserialize(model)?.tensors().into_iter().collect();
            for (name, values) in [(CENTRES_TENSOR, centres), (WHITENING_TENSOR, whitening)] {
                let view =
                    TensorView::new(Dtype::F32, vec![values.len() / width, *width], bytemuck::cast_slice(values));
                tensors.insert(name.into(), view?);
            }
            safetensors::serialize(tensors, SafeTensors::read_metadata(model)?.1.metadata().clone())
        };
        store().map_err(|error| Error::new(format_args!("not a whole safetensors file: {error}")))
    }

    fn install(&self, program: &mut Program) -> Result<(), Error> {
        let (found, expected) = (self.0.width, Self::width(program)?);
        ensure!(found == expected, "the calibration is for an embedding of {found} values, not of {expected}");
        program.screening = Screening::Calibrated(self.0.store(&mut program.constants));
        Ok(())
    }
}
