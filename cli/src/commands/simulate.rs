//! `corehum simulate`

use std::{fs, io::Cursor, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use corehum_engine::screening::Mains;
use corehum_simulator::{Condition, Outdoors, Scene, Sensor};
use flac_codec::encode::{FlacSampleWriter, Options};

use crate::{output, progress::Progress, words::counted};

const CAVEAT: &str = "Simulated by corehum. No result on these recordings is evidence about a real transformer.";
/// A recording is made in memory.
const MOST_SECONDS: f64 = 600.0;

/// Write labelled recordings of a simulated transformer, to rehearse with
#[derive(clap::Args)]
#[command(after_help = "No result on simulated recordings is evidence about a real transformer.")]
pub struct Args {
    /// A new or empty folder, which gets FOLDER/label/recording
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// A microphone at 16 kHz, or an accelerometer at 8 kHz
    #[arg(long, default_value = "sound")]
    #[arg(value_parser = one_of(&[("sound", Sensor::Sound), ("vibration", Sensor::Vibration)]))]
    sensor: Sensor,
    /// The grid's frequency, 50 or 60
    #[arg(long, value_name = "HZ", default_value = "50")]
    mains: Mains,
    /// Light weather is well below the hum, and heavy weather as loud as it
    #[arg(long, default_value = "light")]
    #[arg(value_parser = one_of(&[("none", Outdoors::Still), ("light", Outdoors::Light), ("heavy", Outdoors::Heavy)]))]
    weather: Outdoors,
    /// Recordings of each label
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..1_000))]
    recordings: u32,
    /// The length of each
    #[arg(long, default_value_t = 30.0, value_parser = seconds)]
    seconds: f64,
    /// Add this much normal running before and after, so that `watch` raises an alarm and clears it
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    normal_around: Option<f64>,
    /// Another seed gives other recordings of the same transformer
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let folder = self.output.display();
        self.write().with_context(|| format!("cannot write {folder}"))?;
        let labels = Condition::ALL.map(Condition::label).join(", ");
        let recordings = counted(self.recordings as usize, "recording");
        output::print(format!("Wrote {recordings} each of {labels} in {folder}.\n{CAVEAT}\n"))?;
        Ok(ExitCode::SUCCESS)
    }

    fn write(&self) -> Result<()> {
        fs::create_dir_all(&self.output)?;
        let is_hidden = |entry: fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_empty = fs::read_dir(&self.output)?.all(|entry| entry.is_ok_and(is_hidden));
        ensure!(is_empty, "it is not empty, and simulated recordings must not mix with others");

        // Hidden until it is whole, so that an interrupted run leaves nothing to train on.
        let draft = tempfile::Builder::new().prefix(".corehum-").tempdir_in(&self.output)?;
        let (progress, total) = (Progress::start(), Condition::ALL.len() as f64 * f64::from(self.recordings));
        for (condition, earlier) in Condition::ALL.into_iter().zip(0..) {
            let folder = draft.path().join(condition.label());
            fs::create_dir(&folder)?;
            for number in 0..self.recordings {
                progress.show(f64::from(earlier * self.recordings + number) / total, || condition.label().into());
                let path = folder.join(format!("simulated-{:03}.flac", number + 1));
                fs::write(path, flac(&self.scene(condition, number))?)?;
            }
        }
        for label in Condition::ALL.map(Condition::label) {
            fs::rename(draft.path().join(label), self.output.join(label))?;
        }
        Ok(())
    }

    fn scene(&self, condition: Condition, number: u32) -> Scene {
        Scene {
            condition,
            sensor: self.sensor,
            mains_hz: u32::from(self.mains).into(),
            outdoors: self.weather,
            seconds: self.seconds,
            normal_around: self.normal_around.unwrap_or(0.0),
            seed: self.seed,
            number,
        }
    }
}

fn flac(scene: &Scene) -> Result<Vec<u8>> {
    let counts: Vec<i32> = scene.samples().iter().map(|sample| ((sample * 32_768.0).round() as i16).into()).collect();
    let (mut bytes, options) = (Cursor::new(Vec::new()), Options::default().no_padding().tag("COMMENT", CAVEAT));
    let mut writer = FlacSampleWriter::new(&mut bytes, options, scene.sensor.rate(), 16, 1, Some(counts.len() as u64))?;
    writer.write(&counts)?;
    writer.finalize()?;
    Ok(bytes.into_inner())
}

fn one_of<T: Copy + Send + Sync>(choices: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(name, _)| name))
        .map(|chosen| choices.iter().find(|(name, _)| *name == chosen).expect("clap has checked the name").1)
}

fn seconds(text: &str) -> Result<f64, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.1..=MOST_SECONDS).contains(seconds));
    seconds.ok_or_else(|| format!("expected a number from 0.1 to {MOST_SECONDS}"))
}
