//! Prints how many samples a recording has, and the least time in seconds that opening and reading it whole takes.
//!
//! `cargo run --release -p corehum-recording --example read_time -- FILE RATE RUNS`

use std::{env, error::Error, time::Instant};

use corehum_recording::{ReadOptions, Recording};

fn main() -> Result<(), Box<dyn Error>> {
    let [path, rate, runs] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: read_time FILE RATE RUNS".into());
    };
    let options = ReadOptions { rate: Some(rate.parse()?), ..ReadOptions::default() };
    let (mut count, mut least) = (0, f64::INFINITY);
    for _ in 0..runs.parse()? {
        let start = Instant::now();
        count = Recording::open(path, &options)?.read_to_end()?.len();
        least = least.min(start.elapsed().as_secs_f64());
    }
    println!("{count} {least}");
    Ok(())
}
