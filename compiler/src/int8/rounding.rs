//! Rounding one layer's weights to eight bits, and choosing the steps of its inputs.

use super::ranges::ChannelRange;

/// How much wider than what was seen a range is made, so that new input seldom needs wider steps.
const HEADROOM: f64 = 1.125;
/// A channel counts as having at least this share of the strongest one's effect on the outputs. With less, a channel that a
/// fault rouses would widen the steps of all the others too far.
const LEAST_SHARE: f64 = 1.0 / 16.0;
/// A range is widened to at most this many times the layer's widest, however small its weights are.
const MOST_WIDENING: f64 = 256.0;
/// The furthest that zero may lie from a range, in steps. Beyond it, the sums of floats would lose their precision.
const FURTHEST_ZERO: f64 = 4096.0;

/// A layer in eight bits. [`Quantisation`](corehum_engine::operators::Quantisation) says what the parts mean.
pub struct Rounded {
    /// Whole numbers from −127 to 127.
    pub weights: Vec<f32>,
    pub scales: Vec<f32>,
    pub steps: Vec<f32>,
    pub zeros: Vec<f32>,
    /// What rounding the weights takes from each output on average, which its bias should put back.
    pub shortfalls: Vec<f32>,
}

impl Rounded {
    /// Rounds `weights`, which are ordered by tap, input channel within the group, and output channel.
    pub fn new(weights: &[f32], groups: usize, outputs: usize, ranges: &[ChannelRange]) -> Self {
        // Each run of weights that share an input channel, with that channel and the run's first output.
        let (inputs, per_group) = (ranges.len() / groups, outputs / groups);
        let place = |run: usize| (run % groups * inputs + run / groups % inputs, run % groups * per_group);
        let runs = || weights.chunks(per_group).enumerate().map(|(run, weights)| (place(run), weights));

        let mut energies = vec![0.0; ranges.len()];
        for ((input, _), weights) in runs() {
            energies[input] += weights.iter().map(|&weight| f64::from(weight).powi(2)).sum::<f64>();
        }
        let (steps, zeros) = steps_and_zeros(ranges, &energies);

        let mut scales = vec![f32::MIN_POSITIVE; outputs];
        for ((input, first), weights) in runs() {
            for (scale, weight) in scales[first..].iter_mut().zip(weights) {
                *scale = scale.max(weight.abs() * steps[input] / 127.0);
            }
        }
        let (mut rounded, mut shortfalls) = (Vec::with_capacity(weights.len()), vec![0.0; outputs]);
        for ((input, first), weights) in runs() {
            let (step, mean) = (steps[input], ranges[input].mean() as f32);
            for ((weight, scale), shortfall) in weights.iter().zip(&scales[first..]).zip(&mut shortfalls[first..]) {
                let whole = (weight * step / scale).round_ties_even().clamp(-127.0, 127.0);
                *shortfall += (weight - whole * scale / step) * mean;
                rounded.push(whole);
            }
        }
        Self { weights: rounded, scales, steps, zeros, shortfalls }
    }
}

/// Each channel's step and zero. `energies` are the sums of the squares of its weights.
///
/// Fine steps for a weak channel would leave its weights only a few levels, and none at all for a channel that the
/// recordings never roused, although a fault might. So a weak channel shares its loss between its inputs and its weights:
/// its range is widened by the square root of its weakness.
fn steps_and_zeros(ranges: &[ChannelRange], energies: &[f64]) -> (Vec<f32>, Vec<f32>) {
    let width = |range: &ChannelRange| f64::from(range.high) - f64::from(range.low);
    let effects = ranges.iter().zip(energies).map(|(range, energy)| width(range) * energy.sqrt());
    let strongest = effects.fold(0.0, f64::max);
    let widest = ranges.iter().map(width).fold(0.0, f64::max);
    let choose = |(range, energy): (&ChannelRange, &f64)| {
        let (low, high, strength) = (f64::from(range.low), f64::from(range.high), energy.sqrt());
        let effect = (width(range) * strength).max(strongest * LEAST_SHARE);
        let shared = if effect * strength > 0.0 { (effect * strongest).sqrt() / strength } else { widest };
        let least = (low.abs().max(high.abs()) / FURTHEST_ZERO).max(1e-20);
        let step =
            (shared.min(widest * MOST_WIDENING).max(width(range)) * HEADROOM / 254.0).clamp(least, 1e29_f64.max(least));
        // What a ReLU gives starts at zero, and can only grow.
        let zero = if low == 0.0 { -128.0 } else { (-(low + high) / 2.0 / step).round() };
        (step as f32, zero as f32)
    };
    ranges.iter().zip(energies).map(choose).unzip()
}
