//! Diagnoses signed 16-bit mono samples from standard input as they arrive, with a plan that is inside the program.
//!
//! ```sh
//! arecord -t raw -f S16_LE -c 1 -r 16000 | cargo run --release -p corehum-embedded-example
//! ```

use std::io::Read;

use corehum_engine::stream::{Stream, Window};
use corehum_engine::{Plan, Session};

static PLAN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/model.plan"));

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let plan = Plan::from_bytes(PLAN)?;
    let (mut session, mut stream) = (Session::new(&plan), Stream::new(&plan)?);
    let rate = f64::from(plan.rate().ok_or("the model takes no samples")?);

    let (mut bytes, mut chunk) = (Vec::with_capacity(2048), Vec::with_capacity(1024));
    while std::io::stdin().take(2048).read_to_end(&mut bytes)? > 0 {
        chunk.extend(bytes.as_chunks().0.iter().copied().map(i16::from_le_bytes));
        stream.push(&mut session, &chunk, |window| print_window(window, rate))?;
        bytes.clear();
        chunk.clear();
    }
    Ok(())
}

fn print_window(window: Window, rate: f64) {
    let (seconds, diagnosis) = (window.start as f64 / rate, window.diagnosis);
    match diagnosis.label().zip(diagnosis.top_class()) {
        Some((label, class)) => println!("{seconds:.2} s: {label} ({:.3})", diagnosis.probabilities()[class]),
        None => println!("{seconds:.2} s: {}", diagnosis.status().name()),
    }
}
