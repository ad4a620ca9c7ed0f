//! `corehum features`

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Seek, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use corehum_engine::{Plan, Session, format::Tensor};
use corehum_recording::Windowing;
use safetensors::tensor::{Dtype, Metadata, TensorInfo};

use crate::{
    args::{SourceArgs, positive},
    batch::{Batch, Event},
    inputs::Input,
    model, output, picture,
    words::counted,
};

/// Save what the network sees of a recording, as tensors or as a picture
#[derive(clap::Args)]
pub struct Args {
    /// A plan, or a self-describing safetensors or ONNX model
    plan: PathBuf,
    /// A recording, or - for standard input
    recording: PathBuf,
    /// A .safetensors file for every window's tensors, window axis first, or a .png of one window
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    source: SourceArgs,
    /// The time from one window to the next [default: one window]
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    stride: Option<f64>,
    /// Save this stage of the front end instead of the network's inputs
    #[arg(long, value_name = "NAME")]
    stage: Option<String>,
    /// Save every stage of the front end
    #[arg(long, conflicts_with = "stage")]
    all_stages: bool,
    /// For a picture, draw the first window that reaches past this time
    #[arg(long, value_name = "SECONDS")]
    at: Option<f64>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        output::refuse_to_overwrite(&self.output, &self.inputs())?;
        let extension = self.output.extension().unwrap_or_default().to_ascii_lowercase();
        let save = match extension.to_str() {
            Some("png") => Self::save_picture,
            Some("safetensors") if self.at.is_some() => bail!("--at chooses the window for a .png"),
            Some("safetensors") => Self::save_tensors,
            _ => bail!("the output must end in .safetensors or .png"),
        };
        let plan = model::open(&self.plan)?;
        let windowing = Windowing::of(&plan)?.with_stride(self.stride)?;
        save(&self, &plan, windowing, &self.choose_stages(&plan)?)
    }

    fn inputs(&self) -> [&Path; 2] {
        [&self.plan, &self.recording]
    }

    fn choose_stages<'a>(&self, plan: &'a Plan) -> Result<Vec<&'a Tensor>> {
        let Some(name) = &self.stage else {
            return Ok(if self.all_stages { plan.stages() } else { plan.inputs() }.iter().collect());
        };
        let stage = plan.stages().iter().find(|stage| stage.name == *name).with_context(|| {
            let names: Vec<_> = plan.stages().iter().map(|stage| &*stage.name).collect();
            format!("the front end has no stage `{name}`, only {}", names.join(", "))
        })?;
        Ok(vec![stage])
    }

    fn save_picture(&self, plan: &Plan, windowing: Windowing, stages: &[&Tensor]) -> Result<ExitCode> {
        let at = self.at.unwrap_or_default();
        let find_window = || {
            let recording = Input::from(self.recording.clone()).open(&self.source.options().for_plan(plan))?;
            let channel = recording.info().channel.clone();
            for window in recording.windows(&windowing)? {
                let window = window?;
                if window.start() + windowing.window_seconds() > at {
                    return Ok((window, channel));
                }
            }
            bail!("the recording ends before {at} s")
        };
        let (window, channel) = find_window().with_context(|| self.recording.display().to_string())?;
        let mut session = Session::new(plan);
        let features = session.features(window.samples())?;
        let png = match stages {
            [stage] => picture::of_stage(plan, stage, features),
            _ => picture::of_features(plan, features),
        };
        output::write_file(&self.output, &self.inputs(), png?)?;
        let (start, end) = (window.start(), window.start() + windowing.window_seconds());
        output::tell(format_args!("wrote {}: {start:.2} to {end:.2} s of {channel}", self.output.display()));
        Ok(ExitCode::SUCCESS)
    }

    fn save_tensors(&self, plan: &Plan, windowing: Windowing, stages: &[&Tensor]) -> Result<ExitCode> {
        let cannot_write = || format!("cannot write {}", self.output.display());
        // The header needs the number of windows, so each tensor waits in a nameless file beside the output.
        let folder = self.output.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let spools = stages.iter().map(|_| tempfile::tempfile_in(folder)).collect::<io::Result<Vec<File>>>();
        let mut spools = spools.map_err(|error| io::Error::from(error.kind())).with_context(cannot_write)?;
        let (mut starts, mut channel) = (Vec::new(), String::new());

        let inputs = [Input::from(self.recording.clone())];
        let failures = Batch { plan, windowing, inputs: &inputs, options: self.source.options().for_plan(plan) }
            .for_each_window(
                |_, window, session| {
                    let computed = session.features(window.samples())?;
                    let values = stages.iter().filter_map(|stage| computed.get(&stage.name));
                    Ok((window.start(), values.map(<[f32]>::to_vec).collect::<Vec<_>>()))
                },
                |_, event| {
                    match event {
                        Event::Started(info) => channel = info.channel,
                        Event::Windows(windows) => {
                            for (start, tensors) in windows {
                                starts.push(start);
                                for (spool, values) in spools.iter_mut().zip(tensors) {
                                    spool.write_all(bytemuck::cast_slice(&values)).with_context(cannot_write)?;
                                }
                            }
                        }
                        Event::Finished(_) | Event::Failed => {}
                    }
                    Ok(())
                },
            )?;
        if failures > 0 {
            return Ok(ExitCode::FAILURE);
        }
        let header = safetensors_header(stages, &starts)?;
        output::write_file_with(&self.output, &self.inputs(), |file| {
            file.write_all(&header)?;
            spools
                .into_iter()
                .try_for_each(|mut spool| spool.rewind().and_then(|()| io::copy(&mut spool, file)).map(drop))
        })?;
        output::tell(format_args!("wrote {}: {} of {channel}", self.output.display(), counted(starts.len(), "window")));
        Ok(ExitCode::SUCCESS)
    }
}

/// The start of a safetensors file that holds each of `stages` for the windows at `starts`.
///
/// The crate's own writers take each tensor whole in memory, so it makes only the header.
fn safetensors_header(stages: &[&Tensor], starts: &[f64]) -> Result<Vec<u8>> {
    let (mut tensors, mut offset) = (Vec::new(), 0);
    for stage in stages {
        let shape = [&[starts.len()], &stage.shape[..]].concat();
        let end = offset + starts.len() * stage.size() * size_of::<f32>();
        tensors.push((stage.name.clone(), TensorInfo { dtype: Dtype::F32, shape, data_offsets: (offset, end) }));
        offset = end;
    }
    let notes = HashMap::from([("start".to_owned(), serde_json::to_string(starts)?)]);
    let mut text = serde_json::to_vec(&Metadata::new(Some(notes), tensors)?)?;
    text.resize(text.len().next_multiple_of(8), b' ');
    Ok([&(text.len() as u64).to_le_bytes(), &text[..]].concat())
}
