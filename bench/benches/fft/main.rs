//! corehum's FFT beside rustfft, at the sizes that the bundled models and the meter use.
//!
//! `cargo bench -p corehum-bench --features criterion --bench fft [FILTER]`. `COREHUM_ISA` picks corehum's kernel set;
//! rustfft takes AVX2 or NEON. `-- --repeat NAME COUNT` runs one contender between the cost model's marks.

mod contenders;

use std::hint::black_box;
use std::os::unix::process::parent_id;
use std::time::Duration;

use corehum_kernels::Isa;
use criterion::Criterion;

fn main() {
    let isa = Isa::from_environment().unwrap_or_else(|error| panic!("{error}"));
    let mut contenders = contenders::all(isa);

    if let [_, flag, name, count, ..] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--repeat"
    {
        let contender = contenders.iter_mut().find(|contender| contender.name == *name).expect("no such contender");
        for _ in 0..count.parse::<u32>().expect("not a count") {
            black_box(parent_id());
            (contender.run)();
            black_box(parent_id());
        }
        return;
    }

    eprintln!("{isa} kernels");
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .sample_size(20)
        .nresamples(2_000)
        .configure_from_args();
    for mut contender in contenders {
        criterion.bench_function(&contender.name, |bencher| bencher.iter(&mut contender.run));
    }
    criterion.final_summary();
}
