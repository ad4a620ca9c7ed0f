//! The `corehum` binary, run as users run it.

mod bench;
mod compile;
mod eval;
mod features;
mod monitoring;
mod run;
mod shipped;
mod simulate;
mod tasks;
mod verify;
mod watch;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use safetensors::{Dtype, tensor::TensorView};
use serde_json::Value;
use tempfile::TempDir;

/// A model whose logits are minus and plus the sum of a window's samples, so that tests can work them out.
const SPEC: &str = r#"
labels = ["low", "high"]
layers = [{ op = "flatten" }, { name = "sum", op = "linear" }]
front_end = { rate = 8000, window = 80, stages = [{ op = "samples" }] }
"#;
const WINDOW: usize = 80;

/// A scratch folder that holds the model of [`SPEC`] as `sum.safetensors`, `sum.toml` and `sum.plan`.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        let weights = [[-1f32; WINDOW], [1.0; WINDOW]];
        let tensor =
            TensorView::new(Dtype::F32, vec![2, WINDOW], bytemuck::cast_slice(weights.as_flattened())).unwrap();
        scratch.write("sum.safetensors", safetensors::serialize([("sum.weight", tensor)], None).unwrap());
        scratch.write("sum.toml", SPEC);
        scratch.run("compile sum.safetensors --spec sum.toml -o sum.plan").succeeds();
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The binary with `arguments`, split at spaces. `weights/` stands for the shipped models' folder.
    fn command(&self, arguments: &str) -> Command {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let resolve = |word: &str| if word.starts_with("weights/") { root.join(word) } else { word.into() };
        let mut command = corehum();
        command.current_dir(self.0.path()).args(arguments.split(' ').map(resolve));
        command
    }

    fn run(&self, arguments: &str) -> Outcome {
        self.command(arguments).output().unwrap().into()
    }
}

/// The binary, behind the emulator that cargo runs these tests in, if there is one.
fn corehum() -> Command {
    let runner = format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_RUNNER", std::env::consts::ARCH.to_uppercase());
    let runner = std::env::var(runner).unwrap_or_default();
    let mut words = runner.split_whitespace().chain([env!("CARGO_BIN_EXE_corehum")]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

#[derive(Debug)]
struct Outcome {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    #[track_caller]
    fn succeeds(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    /// Requires an orderly failure, not a panic, whose message holds `expected`.
    #[track_caller]
    fn fails(self, expected: &str) -> Self {
        assert!(matches!(self.code, Some(1 | 2)) && self.stderr.contains(expected), "expected {expected:?}: {self:#?}");
        self
    }

    #[track_caller]
    fn prints(self, expected: &str) -> Self {
        assert!(self.stdout.contains(expected), "{expected:?} is not in:\n{}", self.stdout);
        self
    }

    fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A tone with a period of eight samples, which sums to nothing over a window, around `offset`.
fn hum(length: usize, offset: f32) -> Vec<f32> {
    (0..length).map(|n| offset + [0.0, 0.25, 0.375, 0.25, 0.0, -0.25, -0.375, -0.25][n % 8]).collect()
}

/// Every sample of the recording at `path`.
fn samples_of(path: &Path) -> Vec<f32> {
    corehum_recording::Recording::open(path, &Default::default()).unwrap().read_to_end().unwrap()
}

/// A float WAV file of interleaved `samples`.
fn wav(rate: u32, channels: u32, samples: &[f32]) -> Vec<u8> {
    let (id, size) = (|name: &[u8; 4]| u32::from_le_bytes(*name), 4 * samples.len() as u32);
    let format = [id(b"fmt "), 16, 3 | channels << 16, rate, 4 * rate * channels, (4 * channels) | 32 << 16];
    let header = [&[id(b"RIFF"), size + 36, id(b"WAVE")][..], &format, &[id(b"data"), size]].concat();
    [bytemuck::cast_slice(&header), bytemuck::cast_slice(samples)].concat()
}
