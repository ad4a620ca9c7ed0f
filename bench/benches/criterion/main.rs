//! Every kernel, front end and shipped model, in time and as a share of this CPU's multiply-add peak.
//!
//! `cargo bench -p corehum-bench --features criterion --bench criterion [FILTER]`. `COREHUM_ISA` picks the kernel set.

mod kernels;
mod models;
mod peak;
mod share;

use std::time::Duration;

use corehum_engine::{Isa, LayerSummary};
use criterion::{Bencher, Throughput};

use crate::share::ShareOfPeak;

type Criterion = criterion::Criterion<ShareOfPeak>;

fn main() {
    let isa = Isa::from_environment().unwrap_or_else(|error| panic!("{error}"));
    let peak = peak::multiply_adds_per_second(isa);
    eprintln!("{isa} kernels, with a peak of {:.1} G multiply-adds a second", peak / 1e9);

    let mut criterion = criterion::Criterion::default()
        .with_measurement(ShareOfPeak(peak))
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

/// Runs one benchmark whose work is that of `layers`. One without multiply-adds has a time and no share.
fn measure(
    criterion: &mut Criterion,
    group: &str,
    name: &str,
    layers: Vec<LayerSummary>,
    routine: impl FnMut(&mut Bencher<'_, ShareOfPeak>),
) {
    let mut group = criterion.benchmark_group(group);
    let multiply_adds = layers.iter().map(|layer| layer.multiply_adds).sum();
    if multiply_adds > 0 {
        group.throughput(Throughput::Elements(multiply_adds));
    }
    group.bench_function(name, routine);
}
