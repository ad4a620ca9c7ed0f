//! How features change from frame to frame: LightDD's Δ and ratio.

use crate::Isa;
use crate::simd::{Kernel, Simd, Vector};

/// Bounds the ratio where a feature stands still.
const DAMPING: f32 = 0.01;

/// Writes each row of `input`, which holds `width` values, to `output`, followed by its Δ and its ratio.
pub fn dynamics(isa: Isa, input: &[f32], width: usize, output: &mut [f32]) {
    isa.dispatch(Dynamics { input, width, output });
}

struct Dynamics<'a> {
    input: &'a [f32],
    width: usize,
    output: &'a mut [f32],
}

impl Kernel for Dynamics<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { input, width, output } = self;
        let last = input.len() / width - 1;
        for column in (0..width).step_by(S::LANES) {
            let (input, count) = (&input[column..], S::LANES.min(width - column));
            let (first, second) = (simd.load_or(input, 0.0), simd.load_or(&input[last.min(1) * width..], 0.0));
            let mut frames = [first, first, first, first, second];
            for (frame, output) in output.chunks_exact_mut(3 * width).enumerate() {
                let newest = simd.load_or(&input[last.min(frame + 2) * width..], 0.0);
                frames = [frames[1], frames[2], frames[3], frames[4], newest];
                let [oldest, before, now, after, newest] = frames;
                let delta = (newest - oldest).mul_add(simd.splat(2.0), after - before) * simd.splat(0.1f32.sqrt());
                let ratio = if frame < 2 {
                    now
                } else if frame + 2 > last {
                    now - before
                } else {
                    let ahead = newest - now;
                    (now - oldest) * ahead * ahead.mul_add(ahead, simd.splat(DAMPING)).recip()
                };
                for (part, values) in [now, delta, ratio].into_iter().enumerate() {
                    values.store(&mut output[part * width + column..][..count]);
                }
            }
        }
    }
}
