//! Every kernel, front end and shipped model, with this CPU's peak rate of f32 multiply-adds.
//!
//! `cargo bench -p corehum-bench --features criterion --bench criterion [FILTER]`. `COREHUM_ISA` picks the kernel set.

mod kernels;
mod models;
mod peak;

use std::time::Duration;

use corehum_engine::{Isa, LayerSummary};
use criterion::{Bencher, Criterion, Throughput};

fn main() {
    let isa = Isa::from_environment().unwrap_or_else(|error| panic!("{error}"));
    eprintln!("{isa} kernels; an element of throughput is a multiply-add");

    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .sample_size(20)
        .nresamples(2_000)
        .configure_from_args();
    peak::bench(&mut criterion, isa);
    kernels::bench(&mut criterion, isa);
    models::bench(&mut criterion, isa);
    criterion.final_summary();
}

/// Runs one benchmark whose work is that of `layers`. A front end has a time and no rate, since its FFTs do a small
/// part of the multiply-adds that a textbook counts.
fn measure(
    criterion: &mut Criterion,
    group: &str,
    name: &str,
    layers: Vec<LayerSummary>,
    routine: impl FnMut(&mut Bencher<'_>),
) {
    let mut group = criterion.benchmark_group(group);
    let multiply_adds = layers.iter().map(|layer| layer.multiply_adds).sum();
    if multiply_adds > 0 && !layers.iter().any(|layer| layer.front_end) {
        group.throughput(Throughput::Elements(multiply_adds));
    }
    group.bench_function(name, routine);
}
