//! Summaries that a minority of odd values cannot move.

/// The value that a `share` of `values` lie below, or `None` if there are none.
pub fn quantile(values: impl IntoIterator<Item = f32>, share: f32) -> Option<f32> {
    let mut values: Vec<_> = values.into_iter().collect();
    let rank = (values.len().checked_sub(1)? as f32 * share).round() as usize;
    Some(*values.select_nth_unstable_by(rank, f32::total_cmp).1)
}

pub fn median(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    quantile(values, 0.5)
}

/// At most `most` of `items`, evenly spaced.
pub fn thinned<T>(items: &[T], most: usize) -> impl ExactSizeIterator<Item = &T> + Clone {
    items.iter().step_by(items.len().div_ceil(most).max(1))
}

/// `windows` in runs of `least` or a few more. Fewer than that make one run.
pub fn stretches<T>(windows: &[T], least: usize) -> impl Iterator<Item = &[T]> {
    let (len, count) = (windows.len(), (windows.len() / least).max(1));
    (0..count).map(move |index| &windows[index * len / count..(index + 1) * len / count]).filter(|run| !run.is_empty())
}
