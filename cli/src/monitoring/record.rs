//! `corehum record`: a recording through the path that `watch` listens on.

use std::{
    fs::File,
    io::{self, BufWriter},
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Context, Result, bail, ensure};
use corehum_engine::{
    Isa, Status,
    screening::{Quantisation, Source},
};
use corehum_learn::USUAL_RATE;
use corehum_monitor::{
    Input, Settings, Signal,
    settings::{InputSettings, Positive},
};
use hound::{SampleFormat, WavSpec, WavWriter};

use super::{
    private,
    source::{InputArgs, read_settings, stop_on_signals},
};
use crate::{
    output::{self, tell},
    progress::Progress,
    words::printable,
};

/// What each reading of the meter spans.
const READING_SECONDS: f64 = 0.25;
/// A WAV file ends at 4 GiB, and a sample takes up to four bytes.
const MOST_SAMPLES: f64 = 1e9;

/// Record a microphone just as `watch` would hear it, with a level meter
#[derive(clap::Args)]
#[command(
    after_help = "Ctrl-C ends the recording early, and keeps it. A device is opened at 16000 Hz or the next rate \
    that it has, as for a baseline, unless --rate says otherwise."
)]
pub struct Args {
    /// The recording
    #[arg(short, long, value_name = "FILE.wav")]
    output: PathBuf,
    /// How long to record
    #[arg(long, default_value = "600")]
    seconds: Positive,
    /// The monitor's settings, for their `[input]` table
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The `[[sensor]]` of those settings whose input is recorded
    #[arg(long, value_name = "NAME", requires = "config")]
    sensor: Option<String>,
    #[command(flatten)]
    source: InputArgs,
}

/// What has been recorded.
#[derive(Default)]
struct Take {
    level: Level,
    /// Samples in readings at which the sensor check failed, and the last such status.
    faulty: (usize, Option<Status>),
    has_clipped: bool,
    /// Why the input gave no more.
    failure: Option<corehum_recording::Error>,
}

#[derive(Default)]
struct Level {
    samples: usize,
    /// The sum of squares about each reading's mean, since a microphone's offset is no sound.
    energy: f64,
    peak: f32,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut settings = self.input_of(read_settings(self.config.as_deref())?)?;
        self.source.override_in(&mut settings);
        ensure!(settings.device.is_some() || settings.file.is_some(), "give --device NAME; `arecord -L` lists them");
        let input = Input::new(&settings, None)?;
        let mut signal = input.open(USUAL_RATE.into())?;
        let (rate, channels) = (signal.rate(), signal.channels() as f64);
        let wanted = (self.seconds.get() * rate).ceil() * channels;
        ensure!(rate.fract() == 0.0 && rate <= 1e8, "a WAV file cannot have a rate of {rate} Hz");
        ensure!(
            wanted <= MOST_SAMPLES,
            "a WAV file holds at most {:.0} s at {rate} Hz",
            MOST_SAMPLES / rate / channels
        );

        let (stop, mut take) = (stop_on_signals()?, Take::default());
        let inputs: Vec<_> = [&settings.file, &self.config].into_iter().flatten().map(PathBuf::as_path).collect();
        private::write_file_with(&self.output, &inputs, |file| take.record(&mut signal, wanted as usize, &stop, file))?;

        let (seconds, name) = (take.level.samples as f64 / rate / channels, printable(self.output.display()));
        output::print(format!("{name}: {seconds:.1} s at {rate} Hz, {}\n", take.level))?;
        if take.has_clipped {
            tell("warning: some samples are at full scale; turn the gain down");
        }
        if let (samples, Some(status)) = take.faulty {
            tell(format_args!(
                "warning: the sensor was {} for {:.1} s",
                status.name(),
                samples as f64 / rate / channels
            ));
        }
        if let Some(error) = take.failure {
            bail!("{}: {error}; the recording ends there", input.name());
        }
        Ok(())
    }

    fn input_of(&self, Settings { input, sensors, .. }: Settings) -> Result<InputSettings> {
        if sensors.is_empty() && self.sensor.is_none() {
            return Ok(input);
        }
        let names = Vec::from_iter(sensors.iter().map(|sensor| &sensor.name));
        let chosen = sensors.iter().find(|sensor| Some(&sensor.name) == self.sensor.as_ref());
        Ok(chosen
            .with_context(|| format!("--sensor must name one of the settings' sensors, {names:?}"))?
            .input_or(&input))
    }
}

impl Take {
    fn record(&mut self, signal: &mut Signal, wanted: usize, stop: &AtomicBool, file: &mut File) -> io::Result<()> {
        let (quantisation, rate, channels) = (signal.quantisation(), signal.rate(), signal.channels());
        // As many bits as the source has, so that the sensor check finds the same in the file.
        let bits =
            quantisation.map(|range| (1 + (range.full_scale / range.step).log2() as u16).next_multiple_of(8).min(32));
        let sample_format = if bits.is_some() { SampleFormat::Int } else { SampleFormat::Float };
        let spec = WavSpec {
            channels: channels as u16,
            sample_rate: rate as u32,
            bits_per_sample: bits.unwrap_or(32),
            sample_format,
        };
        let mut wav = WavWriter::new(BufWriter::new(file), spec).map_err(io::Error::other)?;

        let (progress, mut samples, mut has_ended) = (Progress::start(), Vec::new(), false);
        while !has_ended {
            let before = samples.len();
            self.failure = signal.read(&mut samples).err();
            if let Some(seconds) = signal.gap() {
                samples.truncate(before);
                self.failure = Some(io::Error::other(format!("its time stamps skip {seconds:.3} s")).into());
            }
            samples.truncate(wanted - self.level.samples);
            signal.take_introduction().iter().chain(signal.take_notes()).for_each(tell);
            has_ended =
                samples.len() == before || self.level.samples + samples.len() == wanted || stop.load(Ordering::Relaxed);
            if samples.is_empty() || !has_ended && ((samples.len() / channels) as f64) < READING_SECONDS * rate {
                continue;
            }
            let reading = self.measure(&samples, channels, quantisation);
            progress.show(self.level.samples as f64 / wanted as f64, || reading);
            let written = samples.drain(..).try_for_each(|sample| match bits {
                Some(bits) => wav.write_sample((sample * 2f32.powi(i32::from(bits) - 1)) as i32),
                None => wav.write_sample(sample),
            });
            written.map_err(io::Error::other)?;
        }
        if self.level.samples == 0 {
            return Err(io::Error::other(
                self.failure.take().map_or("no samples came".into(), |error| error.to_string()),
            ));
        }
        wav.finalize().map_err(io::Error::other)
    }

    /// Takes in one reading, and returns what the meter shows for it.
    fn measure(&mut self, frames: &[f32], channels: usize, quantisation: Option<Quantisation>) -> String {
        let (mut level, mut has_clipped, mut fault) = (Level::default(), false, None);
        for channel in 0..channels {
            let samples: Vec<_> = frames.iter().skip(channel).step_by(channels).copied().collect();
            let check = Source { samples: &samples, quantisation }.check(Isa::best());
            level.add(&Level::of(&samples));
            has_clipped |= check.clipping;
            // The last reading may be too short to judge.
            fault = fault.or((check.status != Status::Ok && samples.len() >= 64).then_some(check.status));
        }
        self.level.add(&level);
        self.has_clipped |= has_clipped;
        if let Some(status) = fault {
            self.faulty = (self.faulty.0 + level.samples, Some(status));
            return status.name().into();
        }
        // From -100 dB to full scale.
        let bar = "#".repeat((20.0 + level.rms_db() / 5.0).clamp(0.0, 20.0) as usize);
        format!("[{bar:20}] {level}{}", if has_clipped { ", clipping" } else { "" })
    }
}

impl Level {
    fn of(samples: &[f32]) -> Self {
        let values = || samples.iter().map(|&sample| f64::from(sample));
        let mean = values().sum::<f64>() / samples.len() as f64;
        let peak = samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak));
        Self { samples: samples.len(), energy: values().map(|value| (value - mean).powi(2)).sum(), peak }
    }

    fn add(&mut self, other: &Self) {
        (self.samples, self.energy) = (self.samples + other.samples, self.energy + other.energy);
        self.peak = self.peak.max(other.peak);
    }

    fn rms_db(&self) -> f64 {
        10.0 * (self.energy / self.samples as f64).log10()
    }
}

impl std::fmt::Display for Level {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:.1} dBFS, peak {:.1}", self.rms_db(), 20.0 * self.peak.log10())
    }
}
