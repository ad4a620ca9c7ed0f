//! Channels side by side.

use crate::Result;

/// Appends frames of `width` values to `frames`. `append` adds one channel's values, by its place in the frame, to
/// the list that it is given. The shortest channel decides the number of frames.
pub(crate) fn interleave(
    width: usize,
    frames: &mut Vec<f32>,
    mut append: impl FnMut(usize, &mut Vec<f32>) -> Result<()>,
) -> Result<()> {
    if width == 1 {
        return append(0, frames);
    }
    let (start, mut channel) = (frames.len(), Vec::new());
    for place in 0..width {
        channel.clear();
        append(place, &mut channel)?;
        if place == 0 || start + width * channel.len() < frames.len() {
            frames.resize(start + width * channel.len(), 0.0);
        }
        frames[start..].chunks_exact_mut(width).zip(&channel).for_each(|(frame, value)| frame[place] = *value);
    }
    Ok(())
}
