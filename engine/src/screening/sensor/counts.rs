//! What the values themselves tell of the converter behind them, whatever unit they were saved in.

/// The most that a dead sensor's output spans, in counts. Two counts RMS of noise span about sixteen.
pub const DEAD_COUNTS: usize = 20;
/// Fewer samples than this may lie on a grid by chance.
const FEWEST_SAMPLES: usize = 64;
/// How far from a whole count a value may lie, since text files round what they print.
const ROUNDING: f32 = 0.2;
/// A rail holds this many times as many samples as the value next to it. The crest of a coarse tone holds up to 2.4.
const PILE_UP: usize = 4;
/// An overdriven converter stays at its rail for this many samples in a row, at least once.
const SHORTEST_FLAT: usize = 3;

/// Whether `part` keeps returning to a few evenly spaced values, as a converter with no signal does.
pub fn has_few_counts(part: &[f32]) -> bool {
    let (mut levels, mut count) = ([0.0; DEAD_COUNTS + 1], 0);
    for sample in part {
        if !levels[..count].contains(sample) {
            let Some(free) = levels.get_mut(count) else { return false };
            (*free, count) = (*sample, count + 1);
        }
    }
    let levels = &mut levels[..count];
    levels.sort_unstable_by(f32::total_cmp);
    let &mut [low, .., high] = levels else { return false };
    // Two values either side of zero are a wave that is clipped flat.
    if part.len() < FEWEST_SAMPLES || count == 2 && low < 0.0 && high > 0.0 {
        return false;
    }
    let gaps = || levels.windows(2).map(|pair| pair[1] - pair[0]);
    let step = gaps().fold(f32::INFINITY, f32::min);
    let counts: f32 = gaps().map(|gap| (gap / step).round()).sum();
    let step = (high - low) / counts;
    let on_grid = |level: &f32| ((level - low) / step - ((level - low) / step).round()).abs() <= ROUNDING;
    let repeats = |period: usize| part.iter().zip(&part[period..]).all(|(sample, later)| sample == later);
    // Noise leaves no count out but in its tails, and never repeats itself as a made-up tone of few values does.
    counts <= DEAD_COUNTS.min(count + count / 2) as f32
        && levels.iter().all(on_grid)
        && !(2..=part.len() / 2).any(repeats)
}

/// How many samples lie at `extreme`, their lowest or highest value, if they pile up there as they do at a rail.
pub fn count_at_rail(samples: &[f32], extreme: f32) -> usize {
    let count = |value: f32| samples.iter().filter(|&&sample| sample == value).count();
    let at_rail = count(extreme);
    // Zero is the rest of pulses and of padding.
    if at_rail < SHORTEST_FLAT || extreme == 0.0 || !samples.windows(SHORTEST_FLAT).any(|run| run == [extreme; 3]) {
        return 0;
    }
    let others = samples.iter().copied().filter(|&sample| sample != extreme);
    let next = others.min_by(|a, b| (a - extreme).abs().total_cmp(&(b - extreme).abs()));
    let is_two_valued = |next| at_rail + count(next) == samples.len();
    if next.is_none_or(|next| at_rail >= PILE_UP * count(next) || is_two_valued(next)) { at_rail } else { 0 }
}
