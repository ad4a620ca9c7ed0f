//! A matrix times one vector.
//!
//! Each weight is used once, so the time goes into fetching them. Inputs that a ReLU has zeroed are dropped first, and
//! their rows are never fetched. Half-precision weights stay half-precision in memory.

use std::ops::Range;

use bytemuck::Pod;
use half::f16;

use super::{Activation, Channels, Weights};
use crate::simd::{Kernel, Simd, Vector};
use crate::{AlignedFloats, Isa};

pub struct Dense {
    offsets: Vec<u32>,
    /// Output channels, in runs of a power of two of vectors.
    panels: Vec<Range<usize>>,
    /// Panel after panel, each with one row for every input.
    weights: AlignedFloats,
    is_half: bool,
    bias: AlignedFloats,
    outputs: usize,
    activation: Activation,
}

impl Dense {
    pub fn new(isa: Isa, input: &Channels, weights: Weights<'_>, bias: &[f32], activation: Activation) -> Self {
        let padded = bias.len().next_multiple_of(isa.lanes());
        let mut panels: Vec<Range<usize>> = Vec::new();
        while let first = panels.last().map_or(0, |panel| panel.end)
            && first < padded
        {
            let vectors = 1 << ((padded - first) / isa.lanes()).min(isa.registers() / 2).ilog2();
            panels.push(first..first + vectors * isa.lanes());
        }
        let mut padded_bias = AlignedFloats::zeroed(padded);
        padded_bias[..bias.len()].copy_from_slice(bias);
        Self {
            offsets: input.offsets().map(|offset| offset as u32).collect(),
            weights: match weights {
                Weights::F32(weights) => pack(weights, bias.len(), &panels),
                Weights::F16(weights) => pack(weights, bias.len(), &panels),
            },
            is_half: matches!(weights, Weights::F16(_)),
            panels,
            bias: padded_bias,
            outputs: bias.len(),
            activation,
        }
    }

    pub fn scratch_len(&self) -> usize {
        2 * self.offsets.len()
    }

    /// # Safety
    /// `input` must be readable at every channel's offset, and `output` writable for every output. Neither may lie in
    /// `scratch`.
    pub unsafe fn run(&self, isa: Isa, input: *const f32, output: *mut f32, scratch: &mut [f32]) {
        let terms: &mut [Term] = bytemuck::cast_slice_mut(&mut scratch[..self.scratch_len()]);
        let mut count = 0;
        for (row, &offset) in self.offsets.iter().enumerate() {
            // SAFETY: the caller vouches for the input, and `count` never passes `row`.
            unsafe {
                let value = *input.add(offset as usize);
                *terms.get_unchecked_mut(count) = Term { row: row as u32, value };
                // Counted without a branch, since the zeros are unpredictable.
                count += usize::from(value.to_bits() != 0);
            }
        }
        for panel in &self.panels {
            isa.dispatch(Product { dense: self, terms: &terms[..count], panel: panel.clone(), output });
        }
    }
}

fn pack<T: Pod>(weights: &[T], outputs: usize, panels: &[Range<usize>]) -> AlignedFloats {
    let inputs = weights.len() / outputs;
    let values = inputs * panels.last().map_or(0, |panel| panel.end);
    let mut storage = AlignedFloats::zeroed(values * size_of::<T>() / size_of::<f32>());
    let packed: &mut [T] = bytemuck::cast_slice_mut(&mut storage);
    for panel in panels {
        let rows = packed[panel.start * inputs..panel.end * inputs].chunks_mut(panel.len());
        for (packed, row) in rows.zip(weights.chunks(outputs)) {
            let row = &row[panel.start..panel.end.min(outputs)];
            packed[..row.len()].copy_from_slice(row);
        }
    }
    storage
}

/// An input that is not zero.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Term {
    row: u32,
    value: f32,
}

struct Product<'a> {
    dense: &'a Dense,
    terms: &'a [Term],
    panel: Range<usize>,
    output: *mut f32,
}

impl Kernel for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        match self.panel.len() / S::LANES {
            1 => self.multiply::<S, 1>(simd),
            2 => self.multiply::<S, 2>(simd),
            4 => self.multiply::<S, 4>(simd),
            8 => self.multiply::<S, 8>(simd),
            16 if const { S::REGISTERS == 32 } => self.multiply::<S, 16>(simd),
            _ => unreachable!("a panel is a power of two of vectors, in half the registers"),
        }
    }
}

impl Product<'_> {
    #[inline(always)]
    fn multiply<S: Simd, const VECTORS: usize>(self, simd: S) {
        let Self { dense, terms, panel, output } = self;
        let first = panel.start * dense.offsets.len();
        // SAFETY: the bias and each input's row were packed as wide as the panel, and `Dense::run`'s caller vouches
        // for the outputs, past which nothing is written.
        unsafe {
            let mut sums: [S::Vector; VECTORS] = simd.read_many(dense.bias.as_ptr().add(panel.start));
            macro_rules! accumulate {
                ($weight:ty, $read:ident) => {
                    for term in terms {
                        let row = dense
                            .weights
                            .as_ptr()
                            .cast::<$weight>()
                            .add(first + term.row as usize * VECTORS * S::LANES);
                        for (v, sum) in sums.iter_mut().enumerate() {
                            *sum = simd.$read(row.add(v * S::LANES)).mul_add(simd.splat(term.value), *sum);
                        }
                    }
                };
            }
            if dense.is_half {
                accumulate!(f16, read_f16);
            } else {
                accumulate!(f32, read);
            }
            // A copy, so that indexing it does not pull the sums above out of their registers.
            let results = std::hint::black_box(sums);
            for (channel, result) in panel.step_by(S::LANES).zip(results) {
                let mut value = [result];
                dense.activation.apply(simd, &mut value);
                value[0].write_up_to(output.add(channel), dense.outputs - channel);
            }
        }
    }
}
