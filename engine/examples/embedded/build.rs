//! Compiles the model. One plan runs on every CPU, so this serves cross builds as it is.

use std::path::Path;

use corehum_compiler::{Options, compile};

const MODEL: &str = "../../../weights/lightdd-simulated.safetensors";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={MODEL}");
    let program = compile(std::fs::read(MODEL)?, &Options::default())?;
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("model.plan"), program.to_bytes())?)
}
