//! An ALSA capture device as a stream of raw PCM.

use std::ffi::CString;
use std::io::{self, ErrorKind, Read};

use alsa::pcm::{Access, Format, HwParams, PCM};
use alsa::{Direction, Output, ValueOr};
use corehum_recording::{Channel, Encoding, PcmFormat};

use super::{LiveChannel, Signal};
use crate::error::ensure;
use crate::settings::{InputSettings, Positive};

/// Widest first, since a narrow one would round a quiet hum away.
const FORMATS: [(&str, Format); 6] = [
    ("S32_LE", Format::S32LE),
    ("S24_LE", Format::S24LE),
    ("S24_3LE", Format::S243LE),
    ("FLOAT_LE", Format::FloatLE),
    ("S16_LE", Format::S16LE),
    ("U8", Format::U8),
];
/// A sound server offers more channels than this, and makes up those that its microphone lacks.
const MOST_CHANNELS: u32 = 8;
/// Modes of `snd_pcm_open`, in which the plug layer offers only what the hardware has.
const NO_AUTO_CHANNELS: i32 = 0x2_0000;
const NO_AUTO_FORMAT: i32 = 0x4_0000;
const BUFFER_MICROSECONDS: u32 = 2_000_000;
const PERIOD_MICROSECONDS: u32 = 100_000;
/// A device that gives nothing for this long is closed and opened again.
const PATIENCE_MILLISECONDS: u32 = 3_000;

/// What to ask of a device.
pub struct Card {
    name: CString,
    formats: Vec<(&'static str, Format)>,
    rate: Option<f64>,
    channels: Option<u32>,
    channel: Option<Channel>,
}

impl Card {
    pub fn new(name: &str, settings: &InputSettings, channel: Option<Channel>) -> crate::Result<Self> {
        let name =
            CString::new(name).map_err(|_| crate::Error::Invalid(format!("{name:?} is not the name of a device")))?;
        let encoding = |format: &str| format.parse::<Encoding>().ok();
        let wanted = |format| settings.format.as_ref().is_none_or(|wanted| encoding(wanted) == encoding(format));
        let formats: Vec<_> = FORMATS.into_iter().filter(|(format, _)| wanted(format)).collect();
        ensure!(!formats.is_empty(), "a device's format is one of {}", FORMATS.map(|(format, _)| format).join(", "));
        let (rate, channels) = (settings.rate.map(Positive::get), settings.channels.map(u32::from));
        Ok(Self { name, formats, rate, channels, channel })
    }

    pub fn open(&self, plan_rate: f64, live: LiveChannel) -> corehum_recording::Result<Signal> {
        // The library would print its complaints again on every try.
        let _complaints = Output::local_error_handler();
        let pcm = self.open_unconverted().map_err(|error| {
            io::Error::other(format!("cannot open the device: {}; `arecord -L` lists them", system(error)))
        })?;
        let (format, channels, rate) = self.configure(&pcm, plan_rate).map_err(|error| {
            io::Error::other(format!("the device refuses the format ({}: {})", error.func(), system(error)))
        })?;
        let format = PcmFormat { encoding: format.parse()?, channels: channels as usize, rate: rate.into() };
        pcm.start().map_err(system)?;
        let frame_bytes = format.channels * format.encoding.bytes();
        let period_bytes = pcm.get_params().map_err(system)?.1 as usize * frame_bytes;
        let frames = Frames { pcm, frame_bytes, period_bytes };
        Signal::from_pcm(frames, format, self.channel.as_ref(), live)
    }

    /// The plug layer would average a dead channel into a live one, so it converts only what the settings ask for.
    #[allow(unsafe_code, reason = "the safe call takes no modes")]
    fn open_unconverted(&self) -> alsa::Result<PCM> {
        let format = if self.formats.len() > 1 { NO_AUTO_FORMAT } else { 0 };
        let channels = if self.channels.is_none() { NO_AUTO_CHANNELS } else { 0 };
        // SAFETY: these modes only narrow the parameters that are offered. Neither changes how memory is used.
        unsafe { PCM::open_with_flags(&self.name, Direction::Capture, true, format | channels) }
    }

    fn channel_count(&self, offered: u32) -> u32 {
        let named =
            Channel::indices(self.channel.as_ref().filter(|channel| **channel != Channel::All), u16::MAX.into());
        let fewest = named.into_iter().flatten().max().map_or(1, |index| index as u32 + 1);
        self.channels.unwrap_or(if offered <= MOST_CHANNELS { offered } else { fewest.max(2) })
    }

    /// Takes the lowest rate that the hardware has at or above the plan's, since ALSA's own resampler aliases.
    fn configure(&self, pcm: &PCM, plan_rate: f64) -> alsa::Result<(&'static str, u32, u32)> {
        let hardware = HwParams::any(pcm)?;
        hardware.set_access(Access::RWInterleaved)?;
        hardware.set_rate_resample(false)?;
        let offered = self.formats.iter().find(|(_, format)| hardware.test_format(*format).is_ok());
        let (name, format) = *offered.unwrap_or(&self.formats[0]);
        hardware.set_format(format)?;
        let channels = hardware.set_channels_near(self.channel_count(hardware.get_channels_max()?))?;
        let wanted = self.rate.unwrap_or(plan_rate).ceil() as u32;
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

struct Frames {
    pcm: PCM,
    frame_bytes: usize,
    /// The most to ask for at once. Some plugins lose a read that is longer than their buffer.
    period_bytes: usize,
}

impl Read for Frames {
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
