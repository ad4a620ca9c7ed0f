//! Runs a plan's network for a script that has no bindings: `forward PLAN < INPUTS > OUTPUTS`.
//!
//! It reads the f32 values of every input, one after another. It writes a line of JSON with the name and the shape of
//! each output, and then their values.

use std::io::{Read, Write};

use corehum_engine::{Plan, Session};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let plan = Plan::from_bytes(&std::fs::read(std::env::args_os().nth(1).ok_or("expected a plan")?)?)?;
    let mut inputs: Vec<_> = plan.inputs().iter().map(|input| vec![0.0_f32; input.size()]).collect();
    for input in &mut inputs {
        std::io::stdin().read_exact(bytemuck::cast_slice_mut(input))?;
    }
    let (mut session, mut stdout) = (Session::new(&plan), std::io::stdout().lock());
    let outputs = session.forward(&inputs)?;
    let shapes: Vec<_> = plan.outputs().iter().map(|output| (&output.name, &output.shape)).collect();
    writeln!(stdout, "{}", serde_json::to_string(&shapes)?)?;
    for (name, _) in shapes {
        stdout.write_all(bytemuck::cast_slice(outputs.get(name).unwrap_or_default()))?;
    }
    Ok(stdout.flush()?)
}
