//! `corehum demo`

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use corehum_engine::Isa;
use corehum_recording::{ReadOptions, Windowing};

use super::run::tables;
use crate::{batch::Batch, inputs::Input, model, output};

macro_rules! shipped {
    ($name:literal) => {
        ($name, include_bytes!(concat!("../../../weights/", $name)))
    };
}

const MODEL: (&str, &[u8]) = shipped!("lightdd-bldc.safetensors");
const CARD: (&str, &[u8]) = shipped!("README.md");
const CLIPS: [(&str, &[u8]); 3] = [
    shipped!("clips/healthy/M1-1750.flac"),
    shipped!("clips/bearing/M4-1750.flac"),
    shipped!("clips/propeller/M2-1750.flac"),
];

const ABOUT: &str = "\
LightDD, trained on the sound of small brushless motors, diagnoses one held-out clip of each class.
This model knows nothing about transformers: for those, train one on your own recordings.
Recordings by Prieto Estacio, Bravo Montenegro and Rengifo Rodas, doi:10.17632/j4yr5fmhv4.1, CC BY 4.0.
";

/// Diagnose three real recordings with a model that is built in
#[derive(clap::Args)]
pub struct Args {
    /// Write the model and the recordings into this folder, to try the other commands on
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(folder) = &self.save {
            return save(folder);
        }
        let plan = model::compile(MODEL.1, Isa::from_environment()?)?;
        let inputs = CLIPS.map(|(name, bytes)| Input::embedded(name, bytes));
        output::print(format!("{ABOUT}\n"))?;
        let batch =
            Batch { plan: &plan, windowing: Windowing::of(&plan)?, inputs: &inputs, options: ReadOptions::default() };
        let failures = tables::print(&batch, true)?;
        output::print("\n`corehum demo --save FOLDER` writes these files out for the other commands.\n")?;
        Ok(output::exit_code(failures == 0))
    }
}

fn save(folder: &Path) -> Result<ExitCode> {
    let files = [MODEL, ("MODEL-CARD.md", CARD.1)].into_iter().chain(CLIPS);
    let files: Vec<_> = files.map(|(name, bytes)| (folder.join(name), bytes)).collect();
    for (path, bytes) in &files {
        let is_free = !path.exists() || fs::read(path).is_ok_and(|existing| existing == *bytes);
        ensure!(is_free, "{} already exists; choose an empty folder", path.display());
    }
    for (path, bytes) in &files {
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent).with_context(|| format!("cannot create {}", parent.display()))?;
        output::write_file(path, &[], bytes)?;
    }
    let (folder, model) = (folder.display(), MODEL.0);
    output::print(format!(
        "Saved in {folder}. From there, try:\n\n  corehum compile {model} -o motor.plan\n  corehum run motor.plan clips\n  \
         corehum bench motor.plan\n"
    ))?;
    Ok(ExitCode::SUCCESS)
}
