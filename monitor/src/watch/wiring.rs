//! Which sensors share a device or a file, and which values of its frames each of them takes.

use corehum_recording::Channel;

use super::setup::SensorSetup;
use crate::error::ensure;
use crate::settings::InputSettings;
use crate::{Input, Result};

/// One device or file.
#[derive(Clone)]
pub struct Wiring {
    /// Without a channel.
    settings: InputSettings,
    /// All that is read of it.
    channel: Option<Channel>,
    /// The values in a frame.
    pub channels: usize,
    pub taps: Vec<Tap>,
}

#[derive(Clone)]
pub struct Tap {
    /// The sensor's index.
    pub sensor: usize,
    /// The place of each of its channels in a frame.
    pub columns: Vec<usize>,
}

impl Wiring {
    pub fn all(sensors: &[SensorSetup]) -> Result<Vec<Self>> {
        let source = |index: usize| (&sensors[index].input.device, &sensors[index].input.file);
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for index in 0..sensors.len() {
            match groups.iter_mut().find(|group| source(group[0]) == source(index)) {
                Some(group) => group.push(index),
                None => groups.push(vec![index]),
            }
        }
        let mut all = groups.iter().map(|group| Self::of(sensors, group)).collect::<Result<Vec<_>>>()?;
        // One that is unplugged must not keep the others from starting.
        let are_several = all.len() > 1;
        for Self { settings, .. } in &mut all {
            settings.wait_for_device |= are_several && settings.device.is_some();
        }
        Ok(all)
    }

    pub fn input(&self) -> Result<Input> {
        Input::with_channel(&self.settings, self.channel.clone())
    }

    /// Whether the frames of one serve for the other.
    pub fn reads_like(&self, other: &Self) -> bool {
        let source = |wiring: &Self| InputSettings { wait_for_device: false, ..wiring.settings.clone() };
        (source(self), &self.channel, self.channels) == (source(other), &other.channel, other.channels)
    }

    fn of(sensors: &[SensorSetup], group: &[usize]) -> Result<Self> {
        let members = || group.iter().map(|&index| &sensors[index]);
        let shared = |sensor: &SensorSetup| InputSettings { channel: None, ..sensor.input.clone() };
        let choice = |sensor: &SensorSetup| (Input::channel(&sensor.input, Some(&sensor.plan)), sensor.plan.channels());
        let (first, settings) = (&sensors[group[0]], shared(&sensors[group[0]]));
        if let Some(other) = members().find(|other| shared(other) != settings) {
            let [a, b] = [first, other].map(|sensor| sensor.name.clone().unwrap_or_default());
            ensure!(false, "the sensors {a:?} and {b:?} share an input, so it may differ only in their `channel`");
        }
        if members().all(|other| choice(other) == choice(first)) {
            let (channel, channels) = choice(first);
            let taps = group.iter().map(|&sensor| Tap { sensor, columns: (0..channels).collect() }).collect();
            return Ok(Self { settings, channel, channels, taps });
        }

        let (mut read, mut taps) = (Vec::new(), Vec::new());
        for (&sensor, setup) in group.iter().zip(members()) {
            let own = named_channels(choice(setup)).map_err(|error| setup.blame(error))?;
            let column = |channel| {
                read.iter().position(|known| *known == channel).unwrap_or_else(|| {
                    read.push(channel);
                    read.len() - 1
                })
            };
            taps.push(Tap { sensor, columns: own.into_iter().map(column).collect() });
        }
        Ok(Self { settings, channels: read.len(), channel: Some(Channel::List(read)), taps })
    }
}

/// Each channel of a sensor that shares its input, and so cannot take whichever is alive.
fn named_channels((channel, count): (Option<Channel>, usize)) -> Result<Vec<Channel>> {
    let named = match channel.and_then(|channel| channel.text().parse().ok()) {
        None | Some(Channel::All) => Vec::new(),
        Some(Channel::List(channels)) => channels,
        Some(channel) => vec![channel],
    };
    ensure!(named.len() == count, "it shares its input, so its `channel` must name the {count} that its plan takes");
    Ok(named)
}
