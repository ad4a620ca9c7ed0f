//! What a watch goes by: the settings, and each sensor's share of them with its plan.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use corehum_engine::Plan;
use corehum_engine::format::Labels;

use super::wiring::Wiring;
use crate::error::ensure;
use crate::record::{Run, SensorRun, VERSION};
use crate::settings::{AlarmSettings, InputSettings, Positive, SensorSettings};
use crate::{Error, Input, Result, Settings};

/// The most sensors of one service. Each has a block of Modbus registers.
pub const MOST_SENSORS: usize = 16;
const LONGEST_NAME: usize = 64;

/// What a watch goes by, until a reload replaces it.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The settings as they were given.
    pub settings: Settings,
    pub(super) sensors: Vec<SensorSetup>,
}

#[derive(Clone, Debug)]
pub struct SensorSetup {
    /// `None` for the one sensor of settings that have no `[[sensor]]`.
    pub name: Option<String>,
    pub plan: Plan,
    /// The first 16 digits of the SHA-256 of the plan's bytes.
    pub fingerprint: String,
    pub plan_file: PathBuf,
    /// Where the plan is kept once it has learnt an alarm. The user's own file is never written.
    pub extension: Option<PathBuf>,
    pub input: InputSettings,
    pub stride_seconds: Option<Positive>,
    pub alarms: AlarmSettings,
}

impl Setup {
    /// Checks the sensors of `settings`, and has `open` read each one's plan.
    pub fn load<E: From<Error>>(
        settings: Settings,
        open: impl Fn(&Path) -> std::result::Result<Plan, E>,
    ) -> std::result::Result<Self, E> {
        check(&settings)?;
        let (only, mut sensors) = ([SensorSettings::default()], Vec::new());
        for own in if settings.sensors.is_empty() { &only[..] } else { &settings.sensors } {
            let name = Some(own.name.clone()).filter(|name| !name.is_empty());
            let lack = || blame(&name, Error::Invalid("neither the settings nor the command name a `plan`".into()));
            let plan_file = own.plan.clone().or(settings.plan.clone()).ok_or_else(lack)?;
            let plan = open(&plan_file)?;
            let extension = extension_of(&settings, &own.name, &plan_file, &plan);
            let plan = extension.as_deref().filter(|path| path.exists()).map_or(Ok(plan), &open)?;
            sensors.push(SensorSetup {
                fingerprint: fingerprint(&plan),
                input: own.input_or(&settings.input),
                stride_seconds: own.stride_seconds.or(settings.stride_seconds),
                alarms: own.alarms.as_ref().unwrap_or(&settings.alarms).clone(),
                name,
                plan,
                plan_file,
                extension,
            });
        }
        Ok(Self { settings, sensors })
    }

    /// One input for each device or file, in the order in which the sensors first name them.
    pub fn inputs(&self) -> Result<Vec<Input>> {
        Wiring::all(&self.sensors)?.iter().map(Wiring::input).collect()
    }

    /// Whether the settings date its inputs, which makes even a pipe a replay.
    pub fn is_dated(&self) -> bool {
        self.sensors.iter().any(|sensor| sensor.input.began.is_some())
    }

    /// The fingerprints of all plans.
    pub(super) fn fingerprint(&self) -> String {
        self.sensors.iter().map(|sensor| sensor.fingerprint.as_str()).collect::<Vec<_>>().join(",")
    }

    /// `inputs` name each sensor's.
    pub(super) fn run(&self, inputs: &[&str]) -> Run {
        let plans = Vec::from_iter(self.sensors.iter().map(|sensor| sensor.plan_file.display().to_string()));
        let labels = |of: fn(&Labels) -> &Vec<String>| {
            distinct(self.sensors.iter().flat_map(|sensor| of(&sensor.plan.program().labels)))
        };
        let named = self.sensors.iter().zip(&plans).zip(inputs).filter_map(|((sensor, plan), &input)| {
            Some(SensorRun { name: sensor.name.clone()?, plan: plan.clone(), input: input.into() })
        });
        Run {
            version: VERSION,
            name: self.settings.name.clone(),
            plan: distinct(&plans).join(", "),
            input: distinct(inputs).join(", "),
            labels: labels(|labels| &labels.names),
            healthy: labels(|labels| &labels.healthy),
            sensors: named.collect(),
        }
    }
}

impl SensorSetup {
    /// Says which sensor `error` concerns, if there can be a doubt.
    pub fn blame(&self, error: Error) -> Error {
        blame(&self.name, error)
    }

    pub fn set_plan(&mut self, plan: Plan) {
        (self.fingerprint, self.plan) = (fingerprint(&plan), plan);
    }
}

fn blame(sensor: &Option<String>, error: Error) -> Error {
    match sensor {
        Some(name) => Error::Sensor { name: name.clone(), problem: error.into() },
        None => error,
    }
}

fn check(Settings { sensors, plan, input, .. }: &Settings) -> Result<()> {
    ensure!(sensors.len() <= MOST_SENSORS, "there are {} sensors; one service takes {MOST_SENSORS}", sensors.len());
    let mut names = BTreeSet::new();
    for SensorSettings { name, .. } in sensors {
        let is_plain =
            !name.trim().is_empty() && name.chars().count() <= LONGEST_NAME && !name.contains(char::is_control);
        ensure!(is_plain, "a sensor's name takes 1 to {LONGEST_NAME} printable characters, unlike {name:?}");
        ensure!(names.insert(name), "two sensors are called {name:?}");
    }
    // Whoever gives `--input` to try a recording must not get the live sensors instead.
    let all_have = |own: fn(&SensorSettings) -> bool| !sensors.is_empty() && sensors.iter().all(own);
    ensure!(
        *input == InputSettings::default() || !all_have(|sensor| sensor.input.is_some()),
        "every sensor has an `input` of its own, so `[input]` and the input flags would not be used"
    );
    ensure!(
        plan.is_none() || !all_have(|sensor| sensor.plan.is_some()),
        "every sensor has a `plan` of its own, so the shared one would not be used"
    );
    Ok(())
}

/// The name follows from the user's file, so that a new baseline starts afresh and a new release does not.
fn extension_of(settings: &Settings, sensor: &str, file: &Path, plan: &Plan) -> Option<PathBuf> {
    let folder = settings.folder(None, "baselines").filter(|_| !plan.program().screening.baselines().is_empty())?;
    let stored = file.is_file().then(|| fs::read(file).ok()).flatten().unwrap_or_else(|| plan.program().to_bytes());
    Some(folder.join(format!("{}.plan", digest(&[&stored, sensor.as_bytes()].concat()))))
}

fn fingerprint(plan: &Plan) -> String {
    digest(&plan.program().to_bytes())
}

fn digest(bytes: &[u8]) -> String {
    ring::digest::digest(&ring::digest::SHA256, bytes).as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn distinct(all: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    all.into_iter().map(|each| each.to_string()).filter(|each| seen.insert(each.clone())).collect()
}
