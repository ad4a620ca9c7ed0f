//! An alarm's samples as WAV files: one that keeps every bit, and one to listen to.

use std::io::{self, Cursor, Read};

use corehum_engine::Isa;
use corehum_engine::stream::Resampler;
use hound::{Sample, SampleFormat, WavReader, WavSpec, WavWriter};

/// Browsers refuse the rates of many accelerometers.
const LOWEST_RATE: u32 = 8_000;
/// No more of a file than this is played, whatever rate it claims.
const MOST_SECONDS: usize = 60;

/// A `window`, in which each of the `channels` follows the other, as it is.
pub fn exact(window: &[f32], channels: usize, rate: u32) -> io::Result<Vec<u8>> {
    let frames = window.len() / channels;
    let interleaved = (0..window.len()).map(|index| window[index % channels * frames + index / channels]);
    let sample_format = SampleFormat::Float;
    encode(WavSpec { channels: channels as u16, sample_rate: rate, bits_per_sample: 32, sample_format }, interleaved)
}

/// What [`exact`] wrote, as one channel without an offset and at full volume, since a hum is often 60 dB below that.
pub fn audible(exact: impl Read) -> Option<Vec<u8>> {
    let wav = WavReader::new(exact).ok()?;
    let (channels, rate) = (usize::from(wav.spec().channels), wav.spec().sample_rate);
    let samples = wav.into_samples().take(MOST_SECONDS * rate as usize * channels);
    let samples: Vec<f32> = samples.collect::<Result<_, _>>().ok()?;
    let mut mixed: Vec<f32> = samples.chunks(channels).map(|frame| frame.iter().sum()).collect();
    let mean = (mixed.iter().map(|&sample| f64::from(sample)).sum::<f64>() / mixed.len() as f64) as f32;
    mixed.iter_mut().for_each(|sample| *sample -= mean);

    let sample_rate = rate.max(LOWEST_RATE);
    let mixed = Resampler::new(Isa::best(), rate.into(), sample_rate.into()).ok()?.resample(&mixed);
    let peak = mixed.iter().fold(f32::MIN_POSITIVE, |peak, sample| sample.abs().max(peak));
    let spec = WavSpec { channels: 1, sample_rate, bits_per_sample: 16, sample_format: SampleFormat::Int };
    encode(spec, mixed.iter().map(|sample| (sample / peak * f32::from(i16::MAX / 2)) as i16)).ok()
}

fn encode(spec: WavSpec, mut samples: impl Iterator<Item = impl Sample>) -> io::Result<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    let written = WavWriter::new(&mut bytes, spec).and_then(|mut writer| {
        samples.try_for_each(|sample| writer.write_sample(sample))?;
        writer.finalize()
    });
    written.map(|()| bytes.into_inner()).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faint_slow_axis_beside_gravity_is_saved_whole_and_played_loud() {
        let tone = (0..800).map(|n| 1e-3 * (n as f32 * std::f32::consts::TAU / 8.0).sin());
        let window: Vec<_> = tone.chain([1.0; 800]).collect();
        let saved = exact(&window, 2, 800).unwrap();
        let frames: Vec<f32> = WavReader::new(&saved[..]).unwrap().into_samples().map(Result::unwrap).collect();
        assert_eq!(frames[2..6], [window[1], 1.0, window[2], 1.0]);

        let played = WavReader::new(Cursor::new(audible(&saved[..]).unwrap())).unwrap();
        assert_eq!((played.spec().sample_rate, played.len()), (8_000, 8_000));
        let samples: Vec<i16> = played.into_samples().map(Result::unwrap).collect();
        assert!(samples[4_020] > 12_000 && samples[4_060] < -12_000, "{:?}", &samples[4_000..4_080]);
    }
}
