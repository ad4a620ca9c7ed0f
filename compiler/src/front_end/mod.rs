//! The `front_end` of a description, and the constants derived from it.

use corehum_engine::format::Constants;
use corehum_engine::front_end::FrontEnd;
use serde::Deserialize;

use crate::Error;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrontEndSpec {}

/// Tensor offsets are left at zero, for the arena's layout to fill in.
pub fn lower(_: &FrontEndSpec, _: &mut Constants) -> Result<FrontEnd, Error> {
    Err(Error::new("the front end has no stages"))
}
