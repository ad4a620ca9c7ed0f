//! Recognising samples whose bytes are out of step.
//!
//! After a slip, an integer's top byte is one that should be lower, so the value wraps round its range instead of
//! clipping. The byte that should be on top turns up lower down, where it moves far too smoothly.

use super::counts::DEAD_COUNTS;

/// How closely wrapping samples fill their range.
const FILL: f32 = 0.9;
/// A jump across this share of the range is a wrap.
const WRAP: f32 = 0.85;
/// The ranges that remain when one or two bytes of padding have slipped to the top.
const UNDER_PADDING: [f32; 2] = [1.0 / 128.0, 1.0 / 32_768.0];
/// No signal keeps growing or shrinking by 2⁶⁴ from one sample to the next. This is that factor in a float's bits.
const LEAP: u32 = 64 << 23;
/// The samples that are enough to pass a window of ordinary floats.
const GLANCE: usize = 64;

/// Whether `samples`, which are integers scaled to ±1 in counts of `step` and lie from `low` to `high`, have slipped.
pub fn integers_have_slipped(samples: &[f32], step: f32, [low, high]: [f32; 2]) -> bool {
    let wraps = |range: f32| {
        let jumps = samples.windows(2).filter(|pair| (pair[1] - pair[0]).abs() > WRAP * range);
        (FILL * range..=range).contains(&(high - low)) && jumps.count() >= 2
    };
    // A byte beyond the samples' width is always zero, and it would take a pass over the window to find that out.
    let mut lower_bytes = [1, 2].into_iter().filter(|position| step * (128 << (8 * position)) as f32 <= 1.0);
    // A dead converter fills a range of a few counts too.
    let mut under_padding = UNDER_PADDING.into_iter().filter(|range| *range > DEAD_COUNTS as f32 * step);
    low >= 0.0 && under_padding.any(wraps)
        || wraps(2.0) && has_a_misplaced_byte(samples)
        || high - low > 4.0 / 128.0 && lower_bytes.any(|last| ends_in_a_sign(samples, last))
}

/// Whether floats have slipped, so that their exponents are bytes that should be digits.
///
/// Most such windows hold a NaN. Floats that were made from integers have too few digits for that.
pub fn floats_have_slipped(samples: &[f32]) -> bool {
    let size = |sample: f32| sample.abs().to_bits();
    let is_leap = |pair: &&[f32]| size(pair[0]).min(size(pair[1])) != 0 && size(pair[0]).abs_diff(size(pair[1])) > LEAP;
    let leaps = |samples: &[f32]| samples.windows(2).filter(is_leap).count();
    let subnormals = |samples: &[f32]| {
        samples.iter().filter(|&&sample| (1..size(f32::MIN_POSITIVE)).contains(&size(sample))).count()
    };
    samples.get(..GLANCE).is_some_and(|start| leaps(start) + subnormals(start) > 0) && {
        // Those of small integers are nearly all subnormal. So is the tail of a decay, but it does not leap.
        let leaps = leaps(samples);
        100 * leaps > samples.len() || leaps > 0 && 2 * subnormals(samples) > samples.len()
    }
}

/// Byte 0 is the top one.
fn byte(sample: f32, position: u32) -> i8 {
    ((sample * 2_147_483_648.0) as i32 >> (24 - 8 * position)) as i8
}

/// Whether a lower byte is smoother than the top one, or the top one is spread as evenly as only a low one should be.
fn has_a_misplaced_byte(samples: &[f32]) -> bool {
    let roughness = |position| {
        let steps = samples.windows(2).map(|pair| byte(pair[1], position).wrapping_sub(byte(pair[0], position)));
        steps.map(|step| u64::from(step.unsigned_abs())).sum::<u64>() as f32 / samples.len() as f32
    };
    let share = |test: fn(&&f32) -> bool| samples.iter().filter(test).count() as f32 / samples.len() as f32;
    let a_lower_is_smoother = || {
        let [top, lower @ ..] = [0, 1, 2].map(roughness);
        lower.into_iter().any(|lower| lower > 0.0 && lower < top / 2.0)
    };
    // Loud noise and loud tones fill the range too, but they pile up at its ends.
    share(|sample| **sample > 0.99) < 0.02 && (share(|sample| sample.abs() > 0.5) > 0.35 || a_lower_is_smoother())
}

/// A signal under 1/256 of full scale has only its sign in its top byte, which a slip puts at the `last` position.
fn ends_in_a_sign(samples: &[f32], last: u32) -> bool {
    // Narrower data that was scaled to one count short of full scale ends in -1 too, but only above zero.
    samples.iter().all(|&sample| matches!([byte(sample, last), byte(sample, last + 1)], [0 | -1, 0]))
        && samples.iter().any(|&sample| byte(sample, last) == -1 && sample < 0.0)
        && samples.iter().any(|&sample| byte(sample, last) == 0)
}
