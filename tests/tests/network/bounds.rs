//! Running each step of a plan against guard pages, to show that no kernel reads or writes outside its operands.

#![allow(unsafe_code)]

use corehum_engine::Isa;
use corehum_engine::format::{Program, Step};
use corehum_kernels::network::{Call, Layer, OVERREAD, Parameters};

const UNTOUCHED: f32 = 12_345.0;
/// At least a page on every system.
const GUARD: usize = 1 << 16;

/// Floats between two regions that fault when touched.
struct Guarded {
    mapping: *mut libc::c_void,
    bytes: usize,
}

impl Guarded {
    fn new(floats: usize) -> Self {
        let bytes = (4 * floats + 1).next_multiple_of(GUARD);
        // SAFETY: a fresh anonymous mapping, of which only the middle is made accessible.
        unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let mapping = libc::mmap(std::ptr::null_mut(), bytes + 2 * GUARD, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(mapping, libc::MAP_FAILED);
            assert_eq!(libc::mprotect(mapping.byte_add(GUARD), bytes, libc::PROT_READ | libc::PROT_WRITE), 0);
            Self { mapping, bytes }
        }
    }

    /// `len` floats that touch the guard before them, or else the one after.
    fn floats(&mut self, len: usize, at_start: bool) -> &mut [f32] {
        // SAFETY: this is the accessible part of the mapping, which `self` owns.
        let all = unsafe { std::slice::from_raw_parts_mut(self.mapping.byte_add(GUARD).cast(), self.bytes / 4) };
        let start = if at_start { 0 } else { all.len() - len };
        all[start..][..len].fill(UNTOUCHED);
        &mut all[start..][..len]
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: no slice of the mapping outlives `self`.
        unsafe { libc::munmap(self.mapping, self.bytes + 2 * GUARD) };
    }
}

/// Runs every step with each of its operands in turn against a guard page, on every kernel set.
pub fn assert_stays_in_bounds(program: &Program) {
    for &Step(layer, rows, _) in &program.network.steps {
        let stored = &program.network.layers[layer];
        let weights = program.constants.weights(stored.weights.unwrap_or_default()).unwrap();
        let bias = &program.constants.floats(stored.bias.unwrap_or_default()).unwrap();
        for isa in Isa::available() {
            let layer = Layer::new(isa, &stored.shape, Parameters { weights, bias }).unwrap();
            let spans = layer.ends(Call { rows, offsets: [0; 3] }).map(|end| end.unwrap_or(0));
            let len = spans.iter().sum::<usize>() + OVERREAD;
            let (mut memory, mut scratch) = (Guarded::new(len), Guarded::new(layer.scratch_len()));
            for (first, at_start) in (0..3).flat_map(|first| [(first, true), (first, false)]) {
                let (mut offsets, mut next) = ([0; 3], 0);
                for operand in (first..first + 3).map(|operand| operand % 3) {
                    (offsets[operand], next) = (next, next + spans[operand]);
                }
                let memory = memory.floats(len, at_start);
                layer.run(Call { rows, offsets }, weights, memory, scratch.floats(layer.scratch_len(), at_start));

                let output = &stored.shape.output;
                for (row, pixel) in (0..rows).flat_map(|row| (0..output.width).map(move |pixel| (row, pixel))) {
                    let start = offsets[0] + row * output.row_stride + pixel * output.pixel_stride;
                    memory[start..][..output.channels.count()].fill(UNTOUCHED);
                }
                if matches!(stored.shape.operation, corehum_engine::format::Operation::Lstm { .. }) {
                    memory[offsets[2]..][..spans[2]].fill(UNTOUCHED);
                }
                assert!(
                    memory.iter().all(|&value| value == UNTOUCHED),
                    "{:?} wrote outside its output on {isa}",
                    stored.shape
                );
            }
        }
    }
}

#[test]
fn the_steps_of_random_networks_stay_in_bounds() {
    for seed in 0..40 {
        assert_stays_in_bounds(&corehum_tests::random_network::random_network(seed, 10, 800).compile().unwrap());
    }
}
