//! Where samples come from, and the thread that cuts them into windows.

#[cfg(feature = "alsa")]
mod alsa;
mod capture;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub(crate) use capture::Feed;
use corehum_recording::{Channel, PcmFormat, ReadOptions, Recording, Windowing};

use crate::error::ensure;
use crate::settings::{ChannelName, InputSettings, Positive};
use crate::{Error, Result};

type Opener = Box<dyn FnMut(&Windowing) -> corehum_recording::Result<Recording> + Send>;

/// A source of samples.
pub struct Input {
    name: String,
    kind: Kind,
    open: Opener,
    /// Whether it is opened before the watch starts, so that a mistake in it is an error.
    must_exist: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Never stalls, and ends.
    Replay,
    /// May stall, and ends.
    Pipe,
    /// May stall, and is opened again whenever it fails.
    Device,
}

impl Input {
    /// The device or file that `settings` name.
    pub fn new(settings: &InputSettings) -> Result<Self> {
        match (&settings.device, &settings.file) {
            (Some(device), None) => Self::sound_card(device, settings),
            (None, Some(path)) => Self::file(path.clone(), settings),
            (None, None) => Err(Error::Invalid("there is nothing to watch; give --device NAME or --input FILE".into())),
            (Some(_), Some(_)) => Err(Error::Invalid("`input` names both a `device` and a `file`; keep one".into())),
        }
    }

    /// A recording, replayed as fast as it can be read.
    pub fn replay(name: &str, recording: Recording) -> Self {
        let mut recording = Some(recording);
        let open = move |_: &Windowing| Ok(recording.take().ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Self { name: name.into(), kind: Kind::Replay, open: Box::new(open), must_exist: true }
    }

    /// A live source. Whenever it fails or ends there is a gap, and `open` is called until it gives another.
    pub fn device(
        name: &str,
        open: impl FnMut(&Windowing) -> corehum_recording::Result<Recording> + Send + 'static,
    ) -> Self {
        Self { name: name.into(), kind: Kind::Device, open: Box::new(open), must_exist: true }
    }

    /// The device's or the file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn is_replay(&self) -> bool {
        self.kind == Kind::Replay
    }

    fn file(path: PathBuf, settings: &InputSettings) -> Result<Self> {
        let (name, is_stdin) = (path.display().to_string(), path == Path::new("-"));
        let options = ReadOptions { channel: channel(settings), rate: settings.rate.map(Positive::get) };
        let format = raw_format(settings)?;
        // Opening a pipe waits for its writer, and that wait is a stall like any other.
        let is_pipe = is_stdin || path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
        let open = move |_: &Windowing| match format {
            None if is_stdin => Recording::from_reader(io::stdin(), &options),
            None => Recording::open(&path, &options),
            Some(format) => {
                let bytes: Box<dyn Read + Send> =
                    if is_stdin { Box::new(io::stdin()) } else { Box::new(File::open(&path)?) };
                raw_pcm(bytes, format, &options)
            }
        };
        let kind = if is_pipe { Kind::Pipe } else { Kind::Replay };
        Ok(Self { name, kind, open: Box::new(open), must_exist: !is_pipe })
    }

    #[cfg(feature = "alsa")]
    fn sound_card(name: &str, settings: &InputSettings) -> Result<Self> {
        let card = alsa::Card::new(name, settings)?;
        Ok(Self { must_exist: !settings.wait_for_device, ..Self::device(name, move |windowing| card.open(windowing)) })
    }

    #[cfg(not(feature = "alsa"))]
    fn sound_card(name: &str, _: &InputSettings) -> Result<Self> {
        Err(Error::Invalid(format!(
            "this build cannot open {name:?}, as it has no ALSA; install the .deb, build with `--features alsa`, or \
             pipe `arecord -f S16_LE -r 48000` into `--input -`"
        )))
    }
}

/// Reads raw PCM, unless it turns out to have a header, which knows the rate and the channels better.
fn raw_pcm(
    mut bytes: Box<dyn Read + Send>,
    format: PcmFormat,
    options: &ReadOptions,
) -> corehum_recording::Result<Recording> {
    let mut magic = Vec::new();
    bytes.by_ref().take(4).read_to_end(&mut magic)?;
    let has_header = matches!(&magic[..], b"RIFF" | b"RIFX" | b"RF64" | b"BW64" | b"fLaC");
    let bytes = io::Cursor::new(magic).chain(bytes);
    if has_header {
        Recording::from_reader(bytes, options)
    } else {
        Recording::from_pcm(bytes, format, options.channel.as_ref())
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

fn channel(settings: &InputSettings) -> Option<Channel> {
    settings.channel.as_ref().and_then(|channel| match channel {
        ChannelName::Number(number) => Some(Channel::Number(*number)),
        ChannelName::Name(name) => name.parse().ok(),
    })
}
