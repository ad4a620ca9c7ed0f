//! Convolving several frames at once, by laying them out as one image.

use super::resample::PadMode;
use crate::array::Array;
use crate::error::Error;
use crate::graph::{GraphBuilder, NodeId};

/// How the rows of an image of two axes lie among those of the other frames.
pub struct Stacking {
    /// Rows of zeros above and below each frame.
    pub margins: [usize; 2],
    /// The rows of the stacked result that belong to each frame.
    pub pitch: usize,
    /// Those of them that it keeps.
    pub kept: std::ops::Range<usize>,
}

impl GraphBuilder {
    /// The shape of one frame, if `input` has an axis of frames before those that `weight` convolves.
    pub(super) fn frame_shape(&self, input: NodeId, weight: &Array<'_>) -> Option<Vec<usize>> {
        let shape = self.shape(input);
        (matches!(shape.len(), 3 | 4) && shape.len() == weight.shape().len()).then(|| shape[1..].to_vec())
    }

    /// Runs `convolve` on each frame of `input`, without a copy of its weights for each.
    ///
    /// Signals become the columns of one image. Images are stacked as `stacking` says, and `convolve` is told of that:
    /// it must then add no rows of padding, and give `stacking.pitch` rows for each frame.
    pub(super) fn over_frames(
        &mut self,
        input: NodeId,
        stacking: Stacking,
        convolve: impl FnOnce(&mut Self, NodeId, bool) -> Result<NodeId, Error>,
    ) -> Result<NodeId, Error> {
        match self.shape(input).to_vec()[..] {
            [1, ref frame @ ..] => {
                let image = self.reshape_to(input, frame.to_vec())?;
                let image = convolve(self, image, false)?;
                self.reshape_to(image, [&[1], self.shape(image)].concat())
            }
            [frames, channels, _, width] => {
                let margins = stacking.margins.map(|margin| i32::try_from(margin).unwrap_or(i32::MAX));
                let padded = self.pad(input, &[[0; 2], [0; 2], margins, [0; 2]], PadMode::Constant, 0.0)?;
                let turned = self.transpose(padded, &[1, 0, 2, 3])?;
                let stacked = self.reshape(turned, &[channels as isize, -1, width as isize])?;
                let stacked = convolve(self, stacked, true)?;
                let [outputs, width] = [0, 2].map(|axis| self.shape(stacked)[axis]);
                let apart = self.reshape_to(stacked, vec![outputs, frames, stacking.pitch, width])?;
                let kept = self.slice_range(apart, 2, stacking.kept, 1)?;
                self.transpose(kept, &[1, 0, 2, 3])
            }
            _ => {
                let image = self.transpose(input, &[1, 2, 0])?;
                let image = convolve(self, image, false)?;
                self.transpose(image, &[2, 0, 1])
            }
        }
    }
}
