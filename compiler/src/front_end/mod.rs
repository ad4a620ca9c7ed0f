//! The `[front_end]` table of a description, and the steps and constants that it lowers to.

mod builder;
mod colours;
mod derived;
mod matrices;
mod series;
mod spec;
mod taper;
mod transforms;
mod wavelet;

use corehum_engine::format::Constants;
use corehum_engine::front_end::FrontEnd;
pub use spec::FrontEndSpec;

use crate::Error;
use builder::Builder;

/// Derives the steps and constants of `spec`. The tensors' offsets are left for the arena planner.
pub fn lower(spec: &FrontEndSpec, constants: &mut Constants) -> Result<FrontEnd, Error> {
    let mut builder = Builder::new(spec, constants).map_err(|error| error.within("front end"))?;
    for stage in &spec.stages {
        let name = stage.name.as_deref().unwrap_or(stage.op.name());
        builder.add(name, stage).map_err(|error| error.within(format_args!("front-end stage `{name}`")))?;
    }
    Ok(builder.front_end)
}
