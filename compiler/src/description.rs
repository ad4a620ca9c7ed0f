//! A model description as it is written. `docs/model-description.md` is its reference.

use std::collections::BTreeMap;

use corehum_engine::Task;
use corehum_engine::limits::Limit;
use corehum_files::toml_text::{Mistake, Table};
use serde::Deserialize;

use crate::calibration::ScreeningSpec;
use crate::error::Error;
use crate::front_end::FrontEndSpec;
use crate::task::DescribedTask;

const TEXT_BYTES: Limit = Limit::new("the description's size in bytes", 1 << 20);
const LAYERS: Limit = Limit::new("the number of layers in the description", 4096);

pub struct Description<'a> {
    pub task: DescribedTask,
    pub front_end: Option<FrontEndSpec>,
    pub inputs: Vec<Input>,
    /// Each layer's operator reads its own keys.
    pub layers: Vec<Table<'a>>,
    pub outputs: Option<BTreeMap<String, String>>,
    pub screening: ScreeningSpec,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    pub name: String,
    pub shape: Vec<usize>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct NamedTask(Task);

impl TryFrom<String> for NamedTask {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.parse().map(Self)
    }
}

impl<'a> Description<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        TEXT_BYTES.check(text.len())?;
        let description = Self::read(text).map_err(|mistake| explain(&mistake, ""))?;
        LAYERS.check(description.layers.len())?;
        Ok(description)
    }

    fn read(text: &'a str) -> Result<Self, Mistake> {
        let mut table = Table::parse(text)?;
        let description = Self {
            task: DescribedTask {
                task: table.take::<NamedTask>("task")?.map(|named| named.0),
                names: table.take("labels")?,
                healthy: table.take("healthy")?.unwrap_or_default(),
                critical: table.take("critical")?.unwrap_or_default(),
                thresholds: table.take("thresholds")?.unwrap_or_default(),
            },
            front_end: table.take_table("front_end")?.map(FrontEndSpec::read).transpose()?,
            inputs: table.take("inputs")?.unwrap_or_default(),
            layers: table.take_tables("layers")?,
            outputs: table.take("outputs")?,
            screening: table.take("screening")?.unwrap_or_default(),
        };
        table.expect_no_more().map(|()| description)
    }
}

/// The message for a mistake in the table that `subject` names.
pub fn explain(mistake: &Mistake, subject: &str) -> Error {
    match mistake.unknown_key() {
        // TOML puts a key into the table whose heading is above it, so one that is added at the end goes astray.
        Some(key @ ("task" | "labels" | "healthy" | "critical" | "thresholds" | "layers" | "outputs")) => {
            Error::new(format_args!("line {}: `{key}` must stand above the first [heading]", mistake.line()))
        }
        _ => Error::new(format_args!("line {}: {subject}{}", mistake.line(), mistake.problem())),
    }
}
