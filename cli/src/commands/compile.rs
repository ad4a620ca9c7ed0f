//! `corehum compile`

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use corehum_compiler::int8::carried_cost;
use corehum_compiler::{ModelFile, OnnxOptions, Options, Precision, Task};
use corehum_engine::{Isa, Plan, format::MAGIC};
use corehum_learn::{Examples, learn_ranges};
use corehum_recording::find_recordings;

use crate::{
    args::{SourceArgs, input_shape, input_value, label},
    monitoring::learn_from,
    output,
    words::{counted, printable, size},
};

/// Compile a safetensors or ONNX model into a plan that runs on any CPU
#[derive(clap::Args)]
pub struct Args {
    /// An ONNX file, or safetensors weights with their description unless --arch or --spec gives it
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// A bundled description: lightdd or cwt-cnn
    #[arg(long, value_name = "NAME", conflicts_with = "spec")]
    arch: Option<String>,
    /// A model description in TOML
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// classifier, multi-label or autoencoder [default: what the model's description or its form says]
    #[arg(long, value_name = "TASK")]
    task: Option<Task>,
    /// The shape of an ONNX input that has open axes, with its batch axis
    #[arg(long, value_name = "INPUT=1,2,3", value_parser = input_shape)]
    shape: Vec<(String, Vec<usize>)>,
    /// Fix an ONNX input that is a setting, such as a sample rate
    #[arg(long, value_name = "INPUT=NUMBER", value_parser = input_value)]
    value: Vec<(String, f64)>,
    /// The name of each class, in the order of the logits
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', value_parser = label)]
    labels: Option<Vec<String>>,
    /// The labels that need no alarm
    #[arg(long, value_name = "A", value_delimiter = ',', value_parser = label)]
    healthy: Option<Vec<String>>,
    /// The labels that raise an alarm on one confident window
    #[arg(long, value_name = "C", value_delimiter = ',', value_parser = label)]
    critical: Option<Vec<String>>,
    /// How the weights are stored
    #[arg(long, value_enum, default_value = "f32")]
    weights: Weights,
    /// Typical recordings of every class, from which int8 weights learn their ranges
    #[arg(long, value_name = "FOLDER")]
    recordings: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
    /// Fuse nothing and make every layer an output, for debugging
    #[arg(long)]
    expose_layers: bool,
    /// The plan to write
    #[arg(short, long, value_name = "PLAN")]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Weights {
    F32,
    F16,
    Int8,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let description = match (&self.arch, &self.spec) {
            (Some(name), _) => Some(corehum_compiler::architecture(name)?.to_owned()),
            (_, Some(path)) => {
                let text = String::from_utf8(Plan::read_file(path)?);
                Some(text.with_context(|| format!("{} is not UTF-8 text", path.display()))?)
            }
            _ => None,
        };
        let mut options = Options {
            description,
            task: self.task,
            labels: self.labels,
            healthy: self.healthy,
            critical: self.critical,
            precision: match self.weights {
                Weights::F32 => Precision::F32,
                Weights::F16 => Precision::F16,
                Weights::Int8 => Precision::Int8,
            },
            expose_layers: self.expose_layers,
            onnx: OnnxOptions { shapes: self.shape, values: self.value, path: Some(self.model.clone()) },
            ..Options::default()
        };
        let is_int8 = options.precision == Precision::Int8;
        ensure!(is_int8 || self.recordings.is_none(), "--recordings serves only --weights int8");
        let SourceArgs { channel, rate, ignore_times } = &self.source;
        let says_how_to_read = channel.is_some() || rate.is_some() || *ignore_times;
        ensure!(
            self.recordings.is_some() || !says_how_to_read,
            "--channel, --rate and --ignore-times say how to read --recordings, which was not given"
        );
        let recordings = self.recordings.iter().map(|folder| {
            let found = if folder.is_dir() { find_recordings(folder) } else { Ok(vec![folder.clone()]) };
            found.with_context(|| folder.display().to_string())
        });
        let recordings = recordings.collect::<Result<Vec<_>>>()?.concat();
        let inputs: Vec<_> = self.spec.iter().chain([&self.model]).chain(&recordings).map(PathBuf::as_path).collect();
        output::refuse_to_overwrite(&self.output, &inputs)?;
        // An ONNX model may keep its weights in any file beside it.
        let is_onnx = self.model.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("onnx"));
        ensure!(
            !(is_onnx && holds_other_than_a_plan(&self.output)?),
            "{} exists and is not a plan, so it is not replaced; choose another output",
            self.output.display()
        );

        let (model, isa) = (ModelFile::open(&self.model)?, Isa::from_environment()?);
        let failure = || {
            let described = self.spec.as_ref().map(|spec| format!(" with {}", spec.display()));
            format!("cannot compile {}{}", self.model.display(), described.unwrap_or_default())
        };
        let mut remarks = Vec::new();
        if !recordings.is_empty() {
            let compile = |options: &Options, isa| corehum_compiler::prepare(&model, options, isa);
            let learnt = learn_from(&recordings, &self.source, |corpus, observer| {
                learn_ranges(&compile, &options, Examples::Recordings(corpus), observer)
            });
            let learnt = learnt.with_context(failure)?;
            remarks.extend(learnt.remarks());
            options.ranges = Some(learnt.ranges);
        } else if is_int8 {
            remarks.extend(carried_cost(&model).map(|cost| format!("beside f32, when it was trained: {cost}")));
        }
        // A plan that would not load is better not written.
        let plan = corehum_compiler::prepare(model, &options, isa).with_context(failure)?;
        if is_int8 {
            remarks.insert(0, share_in_int8(&plan));
        }
        let mut bytes = 0;
        output::write_file_with(&self.output, &inputs, |file| {
            plan.program().write(file).map(|written| bytes = written)
        })?;
        output::tell(format_args!(
            "wrote {}: {}, {}, arena {}",
            self.output.display(),
            size(bytes),
            counted(plan.labels().len(), "label"),
            size(plan.arena_bytes())
        ));
        remarks.iter().for_each(|remark| output::tell(printable(remark)));
        Ok(ExitCode::SUCCESS)
    }
}

fn holds_other_than_a_plan(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    }
    Ok(!MAGIC.starts_with(&start))
}

fn share_in_int8(plan: &Plan) -> String {
    let network: Vec<_> = plan.summary().into_iter().filter(|layer| !layer.front_end).collect();
    let in_int8 = || network.iter().filter(|layer| layer.int8).map(|layer| layer.multiply_adds);
    let all: u64 = network.iter().map(|layer| layer.multiply_adds).sum();
    let (layers, share) = (counted(in_int8().count(), "layer"), in_int8().sum::<u64>() as f64 / all.max(1) as f64);
    format!("int8 in {layers}, with {:.0}% of the network's multiply-adds", 100.0 * share)
}
