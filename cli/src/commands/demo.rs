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

const MODEL: (&str, &[u8]) = shipped!("lightdd-simulated.safetensors");
const CARD: (&str, &[u8]) = shipped!("README.md");
const CLIPS: [(&str, &[u8]); 4] = [
    shipped!("clips/normal/simulated-001.flac"),
    shipped!("clips/loose-core/simulated-001.flac"),
    shipped!("clips/dc-bias/simulated-001.flac"),
    shipped!("clips/discharge/simulated-001.flac"),
];

const ABOUT: &str = "\
LightDD, trained on the sound of a simulated transformer, diagnoses a new clip of each condition.
Simulated results are no evidence about real transformers: for those, train on your own recordings.
";

/// Diagnose four simulated recordings with a model that is built in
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
        "Saved in {folder}. From there, try:\n\n  corehum compile {model} -o demo.plan\n  \
         corehum run demo.plan clips\n  \
         corehum bench demo.plan\n"
    ))?;
    Ok(ExitCode::SUCCESS)
}
