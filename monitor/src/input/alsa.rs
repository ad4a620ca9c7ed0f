//! An ALSA capture device as a stream of raw PCM.

use std::io::{self, ErrorKind, Read};

use alsa::pcm::{Access, Format, HwParams, PCM};
use alsa::{Direction, Output, ValueOr};
use corehum_recording::{Channel, PcmFormat, Recording, Windowing};

use crate::error::ensure;
use crate::settings::{InputSettings, Positive};

/// In order of preference.
const FORMATS: [(&str, Format); 5] = [
    ("s16le", Format::S16LE),
    ("s32le", Format::S32LE),
    ("s24le", Format::S243LE),
    ("f32le", Format::FloatLE),
    ("u8", Format::U8),
];
const BUFFER_MICROSECONDS: u32 = 2_000_000;
const PERIOD_MICROSECONDS: u32 = 100_000;
/// A device that gives nothing for this long is closed and opened again.
const PATIENCE_MILLISECONDS: u32 = 3_000;

/// What to ask of a device.
pub struct Card {
    name: String,
    formats: Vec<(&'static str, Format)>,
    rate: Option<f64>,
    channels: u32,
    channel: Option<Channel>,
}

impl Card {
    pub fn new(name: &str, settings: &InputSettings) -> crate::Result<Self> {
        ensure!(!name.contains('\0'), "{name:?} is not the name of a device");
        let wanted = |format: &str| settings.format.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(format));
        let formats: Vec<_> = FORMATS.into_iter().filter(|(format, _)| wanted(format)).collect();
        ensure!(!formats.is_empty(), "a device's format is one of {}", FORMATS.map(|(format, _)| format).join(", "));
        let channel = super::channel(settings);
        let fewest = Channel::index(channel.as_ref(), u16::MAX.into()).map_or(1, |index| index as u32 + 1);
        let channels = settings.channels.map_or(fewest, u32::from);
        Ok(Self { name: name.into(), formats, rate: settings.rate.map(Positive::get), channels, channel })
    }

    pub fn open(&self, windowing: &Windowing) -> corehum_recording::Result<Recording> {
        // The library would print its complaints again on every try.
        let _complaints = Output::local_error_handler();
        let pcm = PCM::new(&self.name, Direction::Capture, true).map_err(|error| {
            io::Error::other(format!("cannot open the device: {}; `arecord -L` lists them", system(error)))
        })?;
        let (format, channels, rate) = self.configure(&pcm, windowing).map_err(|error| {
            io::Error::other(format!("the device refuses the format ({}: {})", error.func(), system(error)))
        })?;
        let format = PcmFormat { encoding: format.parse()?, channels: channels as usize, rate: rate.into() };
        pcm.start().map_err(system)?;
        let frame_bytes = format.channels * format.encoding.bytes();
        let period_bytes = pcm.get_params().map_err(system)?.1 as usize * frame_bytes;
        Recording::from_pcm(Capture { pcm, frame_bytes, period_bytes }, format, self.channel.as_ref())
    }

    /// Takes the lowest rate that the hardware has at or above the plan's, since ALSA's own resampler aliases.
    fn configure(&self, pcm: &PCM, windowing: &Windowing) -> alsa::Result<(&'static str, u32, u32)> {
        let hardware = HwParams::any(pcm)?;
        hardware.set_access(Access::RWInterleaved)?;
        hardware.set_rate_resample(false)?;
        let offered = self.formats.iter().find(|(_, format)| hardware.test_format(*format).is_ok());
        let (name, format) = *offered.unwrap_or(&self.formats[0]);
        hardware.set_format(format)?;
        let channels = hardware.set_channels_near(self.channels)?;
        let wanted = self.rate.unwrap_or(windowing.rate).ceil() as u32;
        let highest = hardware.get_rate_max()?;
        // The nearest rate may be too low for the model, so the search goes upwards.
        let nearest = |rate: u32| hardware.clone().set_rate_near(rate, ValueOr::Nearest).ok();
        let candidates = std::iter::successors(Some(wanted), |rate| rate.checked_add(rate / 8 + 1));
        let enough = candidates.take_while(|rate| *rate < highest).filter_map(nearest).find(|rate| *rate >= wanted);
        let rate = hardware.set_rate_near(enough.unwrap_or(highest), ValueOr::Nearest)?;
        hardware.set_buffer_time_near(BUFFER_MICROSECONDS, ValueOr::Nearest)?;
        let period = (hardware.get_buffer_time_max()? / 4).min(PERIOD_MICROSECONDS);
        hardware.set_period_time_near(period, ValueOr::Nearest)?;
        pcm.hw_params(&hardware)?;
        Ok((name, channels, rate))
    }
}

struct Capture {
    pcm: PCM,
    frame_bytes: usize,
    /// The most to ask for at once. Some plugins lose a read that is longer than their buffer.
    period_bytes: usize,
}

impl Read for Capture {
    /// An overrun, a suspend and an unplugged cable are all errors, after which the device is opened afresh.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.period_bytes);
        loop {
            let waited = match self.pcm.io_bytes().readi(&mut buffer[..length]).map_err(system) {
                Ok(frames @ 1..) => return Ok(frames * self.frame_bytes),
                Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
                _ => self.pcm.wait(Some(PATIENCE_MILLISECONDS)).map_err(system),
            };
            match waited {
                Ok(true) => {}
                Ok(false) => return Err(io::Error::other("the device delivers nothing")),
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return Err(io::Error::other("overrun")),
                Err(error) => return Err(error),
            }
        }
    }
}

fn system(error: alsa::Error) -> io::Error {
    io::Error::from_raw_os_error(error.errno().abs())
}
