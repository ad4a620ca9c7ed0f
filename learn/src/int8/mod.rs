//! Learning the ranges for int8 weights, and choosing the layers that can bear them.

mod cost;
mod examples;

use std::collections::{BTreeMap, BTreeSet};

use corehum_compiler::int8::{COST_KEY, RANGE_PREFIX, Ranges};
use corehum_compiler::{Options, Precision};
use corehum_engine::{Isa, Plan};
pub use cost::Cost;
use cost::{Outcome, outcomes};
use examples::Example;
pub use examples::Examples;

use crate::corpus::{Event, Observer, tell};
use crate::error::{Error, ensure};
use crate::model_file::{self, Added};

/// Each layer's own harm is measured on at most this many examples.
const EXAMPLES_FOR_A_LAYER: usize = 64;

/// Compiles one model with any options, as [`corehum_compiler::prepare`] does.
pub type Compile<'a> = &'a dyn Fn(&Options, Isa) -> Result<Plan, corehum_compiler::Error>;

/// The outcome of [`learn_ranges`].
#[derive(Clone, Debug)]
pub struct LearntRanges {
    /// For [`Options::ranges`].
    pub ranges: Ranges,
    /// What they change on the examples.
    pub cost: Cost,
    /// The layers that would gain speed from int8, but stay f32 because it hurts.
    pub spared: Vec<String>,
}

/// Learns the ranges of a model's layers from `examples`, and leaves out as few layers as keep its results.
///
/// It fails if no layer can be int8 without losing the model.
pub fn learn_ranges(
    compile: Compile<'_>,
    options: &Options,
    examples: Examples<'_>,
    observer: Observer<'_>,
) -> Result<LearntRanges, Error> {
    let isa = Isa::from_environment().map_err(corehum_engine::Error::from)?.always_in_integers();
    let options = Options { omit_test: true, ..options.clone() };
    let exact = compile(&Options { precision: Precision::F32, ..options.clone() }, isa)?;
    let examples = examples.gather(&exact, observer)?;
    let (ranges, exact) = (examples::observe(&exact, &examples)?, outcomes(&exact, &examples)?);
    let mut trials = Trials { compile, options, isa, ranges, examples, exact, observer };

    let candidates = multiply_adds_in_int8(&trials.plan(trials.ranges.clone())?);
    ensure!(!candidates.is_empty(), "no layer of this model runs faster with int8 weights; compile it as f32");
    let mut layers: Vec<_> = candidates.keys().map(String::as_str).collect();
    let whole = trials.cost(&layers, usize::MAX)?;
    let (mut kept, mut cost) = (layers.len(), whole);
    if !whole.is_acceptable() {
        let mut price = BTreeMap::new();
        for &layer in &layers {
            // The errors of different layers add up in their squares.
            price.insert(layer, trials.cost(&[layer], EXAMPLES_FOR_A_LAYER)?.harm().powi(2) / candidates[layer] as f64);
        }
        layers.sort_by(|a, b| price[a].total_cmp(&price[b]));
        let mut too_many = std::mem::take(&mut kept);
        while kept + 1 < too_many {
            let count = kept.midpoint(too_many);
            match trials.cost(&layers[..count], usize::MAX)? {
                found if found.is_acceptable() => (kept, cost) = (count, found),
                _ => too_many = count,
            }
        }
    }
    ensure!(kept > 0, "int8 weights lose this model, whichever layers have them. In all that could: {whole}");
    let spared: BTreeSet<_> = layers[kept..].iter().map(|key| Ranges::name_in(key).to_owned()).collect();
    Ok(LearntRanges { ranges: trials.only(&layers[..kept]), cost, spared: spared.into_iter().collect() })
}

impl LearntRanges {
    /// A copy of the safetensors file `model` that carries them, in place of any that it had.
    pub fn stored_in(&self, model: &[u8]) -> Result<Vec<u8>, Error> {
        let tensors =
            self.ranges.tensors().map(|(name, rows)| Added { name, shape: vec![rows.len(), 3], values: rows.concat() });
        let is_outdated = |name: &str| name.starts_with(RANGE_PREFIX);
        model_file::amended(model, is_outdated, tensors.collect(), [(COST_KEY, self.cost.to_string())])
    }

    /// What to tell the user, a sentence at a time.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let spared =
            (!self.spared.is_empty()).then(|| format!("kept in f32, since int8 hurts: {}", self.spared.join(", ")));
        std::iter::once(format!("beside f32: {}", self.cost)).chain(spared)
    }
}

/// The work of each int8 layer of `plan`, by its key.
fn multiply_adds_in_int8(plan: &Plan) -> BTreeMap<String, u64> {
    let mut work = BTreeMap::new();
    for (layer, summary) in plan.program().layers.iter().zip(plan.summary()).filter(|(_, summary)| summary.int8) {
        Ranges::rounded_by(layer)
            .into_iter()
            .for_each(|(key, _)| *work.entry(key).or_default() += summary.multiply_adds);
    }
    work
}

struct Trials<'a> {
    compile: Compile<'a>,
    options: Options,
    isa: Isa,
    ranges: Ranges,
    examples: Vec<Example>,
    exact: Vec<Outcome>,
    observer: Observer<'a>,
}

impl Trials<'_> {
    fn only(&self, layers: &[&str]) -> Ranges {
        self.ranges.only(|key| layers.contains(&key))
    }

    fn plan(&self, ranges: Ranges) -> Result<Plan, Error> {
        let options = Options { precision: Precision::Int8, ranges: Some(ranges), ..self.options.clone() };
        Ok((self.compile)(&options, self.isa)?)
    }

    /// What int8 weights in `layers` cost on the first `most` examples.
    fn cost(&mut self, layers: &[&str], most: usize) -> Result<Cost, Error> {
        tell(self.observer, Event::Progress(1.0))?;
        let rounded = outcomes(&self.plan(self.only(layers))?, &self.examples[..most.min(self.examples.len())])?;
        Ok(Cost::between(&self.exact, &rounded))
    }
}
