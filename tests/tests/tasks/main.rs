//! Models that are not one-of-N classifiers on one channel.

mod autoencoders;
mod channels;
mod labels;

use corehum_compiler::{Error, Options, compile};
use corehum_engine::Plan;
use corehum_tests::model::{Model, uniform};

const WINDOW: usize = 64;

/// A description whose one stage is the bare samples.
fn on_samples(keys: &str) -> String {
    format!("front_end = {{ rate = 8000, window = {WINDOW}, stages = [{{ op = 'samples' }}] }}\n{keys}")
}

fn try_plan(model: &Model, description: &str, options: Options) -> Result<Plan, Error> {
    let program = compile(model.file(), &Options { description: Some(description.into()), ..options })?;
    Ok(Plan::from_bytes(&program.to_bytes())?)
}

fn plan(model: &Model, description: &str) -> Plan {
    try_plan(model, description, Options::default()).unwrap()
}

fn refusal(model: &Model, description: &str) -> String {
    try_plan(model, description, Options::default()).unwrap_err().to_string()
}

fn noise(len: usize, seed: u64) -> Vec<f32> {
    uniform(&mut fastrand::Rng::with_seed(seed), len, -0.5, 0.5)
}

/// The product of the tensor `name` and `vector`.
fn product(model: &Model, name: &str, vector: &[f32]) -> Vec<f32> {
    let rows = model.tensors[name].1.chunks(vector.len());
    rows.map(|row| row.iter().zip(vector).map(|(a, b)| f64::from(a * b)).sum::<f64>() as f32).collect()
}
