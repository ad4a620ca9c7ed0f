//! Where samples come from, and the thread that reads them.

#[cfg(feature = "alsa")]
mod alsa;
mod capture;
mod signal;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use capture::{Capture, Feed, Format, Needs};
use corehum_engine::Plan;
use corehum_recording::{Channel, PcmFormat, ReadOptions, Recording};
use signal::LiveChannel;
pub use signal::Signal;

use crate::error::ensure;
use crate::settings::{ChannelName, InputSettings, Positive};
use crate::{Error, Result};

/// Takes the lowest rate that would lose nothing, which a device may go by.
type Opener = dyn FnMut(f64) -> corehum_recording::Result<Signal> + Send;

/// A source of samples.
#[derive(Clone)]
pub struct Input {
    name: String,
    kind: Kind,
    open: Arc<Mutex<Opener>>,
    /// Whether it is opened before the watch starts, so that a mistake in it is an error.
    must_exist: bool,
    /// Whether it is opened again when it fails or ends.
    reopens: bool,
    /// How many times faster than it was recorded it is read, if not as fast as can be.
    speed: Option<f64>,
    /// `None` if the channel is named.
    live: Option<LiveChannel>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// Never stalls, and ends.
    Replay,
    /// May stall, and may keep its reader waiting for ever.
    Pipe,
    /// May stall, and soon gives an error if it has nothing else.
    Device,
}

impl Input {
    /// The device or file that `settings` name. Unless they name a channel, it is the one that `plan` was learnt on.
    pub fn new(settings: &InputSettings, plan: Option<&Plan>) -> Result<Self> {
        Self::with_channel(settings, Self::channel(settings, plan))
    }

    pub(crate) fn with_channel(settings: &InputSettings, channel: Option<Channel>) -> Result<Self> {
        let (live, is_named) = (LiveChannel::default(), channel.is_some());
        let input = match (&settings.device, &settings.file) {
            (Some(device), None) => Self::sound_card(device, settings, channel, live.clone()),
            (None, Some(path)) => Self::file(path.clone(), settings, channel, live.clone()),
            (None, None) => Err(Error::Invalid("there is nothing to watch; give --device NAME or --input FILE".into())),
            (Some(_), Some(_)) => Err(Error::Invalid("`input` names both a `device` and a `file`; keep one".into())),
        }?;
        ensure!(
            input.is_replay() || settings.speed.is_none(),
            "--speed is for a recording, and {} is live",
            input.name
        );
        Ok(Self { speed: settings.speed.map(Positive::get), live: (!is_named).then_some(live), ..input })
    }

    /// A recording, replayed as fast as it can be read.
    pub fn replay(name: &str, recording: Recording) -> Self {
        let mut recording = Some(recording);
        let open = move |_| Ok(recording.take().ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?.into());
        Self { kind: Kind::Replay, reopens: false, ..Self::device(name, open) }
    }

    /// A live source. Whenever it fails or ends there is a gap, and `open` is called until it gives another. It is told
    /// the plan's rate.
    pub fn device(name: &str, open: impl FnMut(f64) -> corehum_recording::Result<Signal> + Send + 'static) -> Self {
        let open = Arc::new(Mutex::new(open));
        Self { name: name.into(), kind: Kind::Device, open, must_exist: true, reopens: true, speed: None, live: None }
    }

    /// The device's or the file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a recording in a file, which waits for its reader.
    pub fn is_replay(&self) -> bool {
        self.kind == Kind::Replay
    }

    /// Opens it, as a watch does for a plan of this `rate`.
    pub fn open(&self, rate: f64) -> Result<Signal> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)(rate).map_err(|cause| self.blame(cause))
    }

    pub(crate) fn channel(settings: &InputSettings, plan: Option<&Plan>) -> Option<Channel> {
        match &settings.channel {
            Some(ChannelName::Number(number)) => Some(Channel::Number(*number)),
            Some(ChannelName::Name(name)) => name.parse().ok(),
            None => Channel::of(plan?),
        }
    }

    /// The index of the channel that was found alive, if none is named.
    pub(crate) fn live_channel(&self) -> Option<usize> {
        self.live.as_ref()?.get().copied()
    }

    /// Stays with the channel that was `found` under its name before, unless one is named.
    pub(crate) fn recalling(self, found: &BTreeMap<String, usize>) -> Self {
        if let Some((live, &index)) = self.live.as_ref().zip(found.get(&self.name)) {
            live.get_or_init(|| index);
        }
        self
    }

    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }

    pub(crate) fn must_exist(self, must_exist: bool) -> Self {
        Self { must_exist, ..self }
    }

    pub(crate) fn blame(&self, cause: impl Into<corehum_recording::Error>) -> Error {
        Error::Input { name: self.name.clone(), cause: cause.into() }
    }

    fn file(path: PathBuf, settings: &InputSettings, channel: Option<Channel>, live: LiveChannel) -> Result<Self> {
        let (name, is_stdin) = (path.display().to_string(), path == Path::new("-"));
        let options =
            ReadOptions { channel, rate: settings.rate.map(Positive::get), ignore_times: settings.ignore_times };
        let format = raw_format(settings)?;
        // Opening a pipe waits for its writer, and that wait is a stall like any other.
        let is_pipe = is_stdin || path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
        // A replay's file that is missing is a mistake, even in settings that were written for a device.
        let is_awaited = settings.wait_for_device && !is_stdin && format.is_some() && settings.began.is_none();
        let reopens = is_awaited && (is_pipe || !path.exists());
        let is_pipe = reopens || is_pipe && !(is_stdin && Path::new("/dev/stdin").is_file());
        let open = move |_| match format {
            None if is_stdin => {
                Signal::with_header(&options, &live, |options| Recording::from_reader(io::stdin(), options))
            }
            None => Signal::with_header(&options, &live, |options| Recording::open(&path, options)),
            Some(format) => {
                let bytes: Box<dyn Read + Send> =
                    if is_stdin { Box::new(io::stdin()) } else { Box::new(File::open(&path)?) };
                raw_pcm(bytes, format, &options, &live)
            }
        };
        let kind = if is_pipe { Kind::Pipe } else { Kind::Replay };
        Ok(Self { kind, must_exist: !is_pipe, reopens, ..Self::device(&name, open) })
    }

    #[cfg(feature = "alsa")]
    fn sound_card(name: &str, settings: &InputSettings, channel: Option<Channel>, live: LiveChannel) -> Result<Self> {
        let card = alsa::Card::new(name, settings, channel)?;
        Ok(Self::device(name, move |rate| card.open(rate, live.clone())).must_exist(!settings.wait_for_device))
    }

    #[cfg(not(feature = "alsa"))]
    fn sound_card(name: &str, _: &InputSettings, _: Option<Channel>, _: LiveChannel) -> Result<Self> {
        Err(Error::Invalid(format!(
            "this build cannot open {name:?}, as it has no ALSA; install the .deb, build with `--features alsa`, or \
             pipe `arecord -t raw -f S32_LE -r 48000 -c 2` into `--input - --format S32_LE --rate 48000 --channels 2`"
        )))
    }
}

/// Reads raw PCM, unless it turns out to have a header, which knows the rate and the channels better.
fn raw_pcm(
    bytes: Box<dyn Read + Send>,
    format: PcmFormat,
    options: &ReadOptions,
    live: &LiveChannel,
) -> corehum_recording::Result<Signal> {
    // An IIO device refuses a read of less than a frame.
    let (mut bytes, mut magic) = (BufReader::new(bytes), Vec::new());
    bytes.by_ref().take(4).read_to_end(&mut magic)?;
    let has_header = matches!(&magic[..], b"RIFF" | b"RIFX" | b"RF64" | b"BW64" | b"fLaC");
    let bytes = io::Cursor::new(magic).chain(bytes);
    if has_header {
        Signal::with_header(options, live, |options| Recording::from_reader(bytes, options))
    } else {
        Signal::from_pcm(bytes, format, options.channel.as_ref(), live.clone())
    }
}

fn raw_format(settings: &InputSettings) -> Result<Option<PcmFormat>> {
    let Some(format) = &settings.format else {
        ensure!(settings.channels.is_none(), "--channels is for raw PCM, which also needs --format and --rate");
        return Ok(None);
    };
    let encoding = format.parse().map_err(|error| Error::Invalid(format!("{error}")))?;
    let rate = settings.rate.ok_or_else(|| Error::Invalid("raw PCM does not state its rate; give --rate HZ".into()))?;
    Ok(Some(PcmFormat { encoding, channels: settings.channels.unwrap_or(1).into(), rate: rate.get() }))
}
