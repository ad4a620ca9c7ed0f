//! The most multiply-adds that one core can do.

use std::hint::black_box;

use corehum_kernels::Isa;
use corehum_kernels::simd::{Kernel, Simd, Vector};
use criterion::Throughput;

use crate::Criterion;

/// More than latency times pipes on any supported CPU, and few enough for sixteen registers.
const CHAINS: usize = 12;
const ROUNDS: usize = 20_000;

/// Independent chains of multiply-adds that touch no memory.
struct Chains;

impl Kernel for Chains {
    type Output = f32;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> f32 {
        let (factor, other) = (simd.splat(black_box(0.5)), simd.splat(black_box(0.25)));
        let mut sums = [factor; CHAINS];
        for sum in &mut sums {
            // Opaque starting values keep the compiler from merging the chains.
            *sum = simd.splat(black_box(1.0));
        }
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = factor.mul_add(other, *sum);
            }
        }
        let mut total = 0.0;
        for sum in sums {
            total += sum.sum();
        }
        total
    }
}

fn multiply_adds(isa: Isa) -> u64 {
    (ROUNDS * CHAINS * isa.lanes()) as u64
}

pub fn bench(criterion: &mut Criterion, isa: Isa) {
    let mut group = criterion.benchmark_group("peak");
    group.throughput(Throughput::Elements(multiply_adds(isa)));
    group.bench_function(isa.name(), |bencher| bencher.iter(|| isa.dispatch(Chains)));
}
