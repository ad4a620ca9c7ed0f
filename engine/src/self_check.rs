//! Replaying a model's own test input, to show that this CPU computes what the model's author saw.
//!
//! A window and its spectrogram are larger than a small model's weights, so neither is stored whole. An input is a
//! short pattern that repeats, and a stage's values are stored as their [`digest`].

use std::collections::HashMap;

use serde::Serialize;

pub use crate::format::{Expected, Kind, Reference, SelfCheck};
use crate::format::{Program, Tensor};
use crate::{Error, Plan, Session, Tensors};

/// The most values in a digest. It is prime, so that each sum draws on every row and column of a tensor.
pub const DIGEST_LEN: usize = 509;
/// The most values in a pattern. It is prime, so that no two frames, rows or channels of an input are alike.
pub const PATTERN_LEN: usize = 4_093;

/// The [`digest`] of each stage and output, by name.
pub type Digests<'a> = HashMap<(Kind, &'a str), Vec<f32>>;

/// How one stage compared.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The stage or output.
    pub name: String,
    /// The largest absolute error in its digest, which is infinite if a value was not finite.
    pub error: f32,
    /// The largest allowed.
    pub tolerance: f32,
}

impl Comparison {
    /// Whether the error is within the tolerance.
    pub fn agrees(&self) -> bool {
        self.error <= self.tolerance
    }
}

/// Folds `values` into at most 509 sums. A tensor that is no longer than that is its own digest.
///
/// Every value counts, so a fault in one edge or tile shows. Scrambled signs keep errors from cancelling, and the scale
/// keeps a digest's errors in the units of the values. Stored models depend on this function: it must never change.
pub fn digest(values: &[f32]) -> Vec<f32> {
    let mut sums = vec![0.0; values.len().min(DIGEST_LEN)];
    for (index, &value) in values.iter().enumerate() {
        let negated = index >= DIGEST_LEN && scramble(index as u64) < 0;
        sums[index % DIGEST_LEN] += f64::from(if negated { -value } else { value });
    }
    let scale = (values.len().div_ceil(DIGEST_LEN) as f64).sqrt();
    sums.into_iter().map(|sum| (sum / scale) as f32).collect()
}

/// The pattern for a test input of `len` values: noise within ±1 that swells and fades, the same on every CPU.
pub fn pattern(len: usize, seed: u32) -> Vec<f32> {
    let len = len.min(PATTERN_LEN);
    let value = |index: usize| {
        let noise = scramble(u64::from(seed) << 32 | index as u64) as f32 / i64::MAX as f32;
        noise * (1.0 - 1.5 * (index as f32 / len as f32 - 0.5).abs())
    };
    (0..len).map(value).collect()
}

/// How many values each test input of `program` has.
pub fn input_lengths(program: &Program) -> Vec<usize> {
    match &program.front_end {
        Some(front_end) => vec![front_end.window_len()],
        None => program.inputs.iter().map(Tensor::size).collect(),
    }
}

/// SplitMix64's output function.
fn scramble(index: u64) -> i64 {
    let bits = index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits ^ bits >> 31) as i64
}

impl Plan {
    /// Replays the plan's test input and compares every stage, in order. `None` if the plan carries no test.
    pub fn self_check(&self) -> Result<Option<Vec<Comparison>>, Error> {
        let (Some(check), constants) = (&self.program().self_check, &self.program().constants) else { return Ok(None) };
        Error::require(check.inputs.len() <= self.inputs().len().max(1), "its test has too many inputs")?;
        Error::require(check.inputs.iter().all(|input| input.len <= PATTERN_LEN), "a test input is too long")?;
        Error::require(!check.expected.is_empty(), "its test expects nothing")?;
        let patterns = check.inputs.iter().map(|&input| constants.floats(input)).collect::<Result<Vec<_>, _>>()?;
        let digests = self.digests(&patterns)?;

        let compare = |Expected { name, kind, digest, tolerance }: &Expected| {
            let found = digests.get(&(*kind, name.as_str())).filter(|found| found.len() == digest.len);
            let found = found.ok_or_else(|| Error::Invalid(format!("its test does not fit `{name}`")))?;
            let expected = constants.floats(*digest)?;
            let errors = expected.iter().zip(found).map(|(expected, found)| (expected - found).abs());
            let error = errors.map(|error| if error.is_nan() { f32::INFINITY } else { error }).fold(0.0, f32::max);
            Ok(Comparison { name: name.clone(), error, tolerance: *tolerance })
        };
        check.expected.iter().map(compare).collect::<Result<_, _>>().map(Some)
    }

    /// Runs the input that `patterns` repeat to fill, and gives the [`digest`] of every stage and output.
    pub fn digests(&self, patterns: &[impl AsRef<[f32]>]) -> Result<Digests<'_>, Error> {
        let lengths = input_lengths(self.program());
        Error::require_length("test inputs", lengths.len(), patterns.len())?;
        let fill = |(pattern, len): (&[f32], usize)| pattern.iter().copied().cycle().take(len).collect();
        let given: Vec<Vec<f32>> = patterns.iter().map(AsRef::as_ref).zip(lengths).map(fill).collect();

        let (mut front_end, mut network) = (Session::new(self), Session::new(self));
        let (stages, outputs) = if self.window().is_some() {
            let stages = front_end.features(&given[0])?;
            let inputs: Vec<_> = self.inputs().iter().filter_map(|input| stages.get(&input.name)).collect();
            (stages, network.forward(&inputs)?)
        } else {
            (Tensors::new(&[], &[]), network.forward(&given)?)
        };
        let digests = stages.iter().chain(outputs.iter()).map(|(_, values)| digest(values));
        let stages = self.stages().iter().map(|stage| (Kind::Stage, stage.name.as_str()));
        let outputs = self.outputs().iter().map(|output| (Kind::Output, output.name.as_str()));
        Ok(stages.chain(outputs).zip(digests).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn largest_change(before: &[f32], after: &[f32]) -> f32 {
        digest(before).iter().zip(digest(after)).map(|(before, after)| (before - after).abs()).fold(0.0, f32::max)
    }

    #[test]
    fn a_short_tensor_is_its_own_digest() {
        let values = pattern(DIGEST_LEN, 1);
        assert_eq!(digest(&values), values);
    }

    #[test]
    fn the_signs_are_those_that_stored_models_hold() {
        // The first outputs of SplitMix64 from a state of zero, as its authors' code gives them.
        assert_eq!([scramble(0) as u64, scramble(1) as u64], [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]);
    }

    #[test]
    fn a_digest_shows_one_wrong_value_an_offset_and_a_shift() {
        let values: Vec<f32> = pattern(PATTERN_LEN, 0).into_iter().cycle().take(398 * 256).collect();
        for index in [0, 255, 50_000, values.len() - 1] {
            let mut wrong = values.clone();
            wrong[index] += 1.0;
            assert!(largest_change(&values, &wrong) > 0.07, "value {index}");
        }
        let raised: Vec<f32> = values.iter().map(|value| value + 0.01).collect();
        assert!((0.02..0.05).contains(&largest_change(&values, &raised)));
        let mut shifted = values.clone();
        shifted.rotate_left(DIGEST_LEN);
        assert!(largest_change(&values, &shifted) > 1.0);
    }
}
