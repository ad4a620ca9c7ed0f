//! Each way in which a sensor fails, beside the live signal that is most like it.

use std::f32::consts::TAU;

use super::*;

const COUNT: f32 = COMMON_STEPS[0];
const PCM_16: Option<Quantisation> = Some(Quantisation { full_scale: 1.0, step: COUNT });
const PCM_32: Option<Quantisation> = Some(Quantisation { full_scale: 1.0, step: COUNT / 65_536.0 });

/// A tone as a 16-bit converter gives it, with its offset and amplitude in counts.
fn tone(offset: f32, amplitude: f32) -> Vec<f32> {
    let counts = (0..4_000).map(|n| (offset + amplitude * (n as f32 * 0.37).sin()).round());
    counts.map(|count| count.clamp(-32_768.0, 32_767.0) * COUNT).collect()
}

#[track_caller]
fn expect(samples: &[f32], quantisation: Option<Quantisation>, status: Status, clipping: bool) {
    for isa in Isa::available() {
        assert_eq!(Source { samples, quantisation }.check(isa), SensorCheck { status, clipping }, "{isa}");
    }
}

#[test]
fn a_dead_microphone_is_silent_in_any_container_and_a_quiet_one_is_not() {
    for quantisation in [PCM_16, PCM_32, None] {
        for offset in [0.0, -900.0] {
            expect(&tone(offset, 3.0), quantisation, Status::Silent, false);
            expect(&tone(offset, 29.0), quantisation, Status::Ok, false);
        }
        expect(&tone(0.0, 0.0), quantisation, Status::Silent, false);
        expect(&tone(-1.0, 0.0), quantisation, Status::Stuck, false);
    }
    expect(&tone(32_767.0, 0.0), PCM_16, Status::Stuck, true);
    expect(&[], None, Status::Silent, false);
}

#[test]
fn a_dead_channel_that_flips_its_last_bit_is_silent_at_any_scale() {
    let scales = [(1.0, COUNT), (1.0, 1.0 / 128.0), (32_768.0, 1.0), (2_147_483_648.0, 1.0)];
    for (full_scale, step) in scales {
        for counts in [[0.0, 1.0], [-1.0, 1.0], [3.0, 5.0]] {
            let mut random = fastrand::Rng::with_seed(1);
            let samples: Vec<_> = (0..4_000).map(|_| counts[random.usize(..2)] * step).collect();
            expect(&samples, Some(Quantisation { full_scale, step }), Status::Silent, false);
        }
    }
}

#[test]
fn the_first_faulty_channel_is_named_unless_a_later_one_is_not_finite() {
    let (live, dead, broken) = (tone(0.0, 900.0), tone(0.0, 0.0), vec![f32::NAN; 4_000]);
    let check = |channels: &[&[f32]]| {
        let (check, faulty) = Source::floats(&channels.concat()).check_channels(channels.len(), Isa::best(), RATE);
        (check.status, faulty)
    };
    assert_eq!(check(&[&live, &live, &live]), (Status::Ok, None));
    assert_eq!(check(&[&live, &dead, &live, &dead]), (Status::Silent, Some(1)));
    assert_eq!(check(&[&dead, &live, &broken]), (Status::NonFinite, Some(2)));
    assert_eq!(check(&[&dead]), (Status::Silent, None));

    let (quiet_axis, frozen) = (mapped(sound(&[], 0.01, 1), |hiss| hiss + 9.81), vec![9.81; 4_000]);
    assert_eq!(check(&[&live, &quiet_axis[..4_000]]), (Status::Ok, None));
    assert_eq!(check(&[&live, &frozen]), (Status::Stuck, Some(1)));
    assert_eq!(check(&[&quiet_axis[..4_000], &dead]), (Status::Stuck, Some(0)));
}

#[test]
fn neither_a_click_nor_a_live_start_hides_a_dead_sensor() {
    let mut samples = tone(0.0, 2.0);
    samples[3_000] = 0.9;
    samples[..1_400].copy_from_slice(&tone(0.0, 5_000.0)[..1_400]);
    expect(&samples, PCM_16, Status::Silent, false);
}

#[test]
fn floats_may_have_any_size() {
    for scale in [1e-12, 1e-5, 7.0, 1e30] {
        let samples: Vec<_> = (0..4_000).map(|n| scale * (n as f32 * 0.37).sin()).collect();
        expect(&samples, None, Status::Ok, false);
    }
}

#[test]
fn mild_clipping_is_a_flag_and_heavy_clipping_a_status() {
    for quantisation in [PCM_16, PCM_32] {
        expect(&tone(0.0, 32_000.0), quantisation, Status::Ok, false);
        expect(&tone(0.0, 33_400.0), quantisation, Status::Ok, true);
        expect(&tone(0.0, 50_000.0), quantisation, Status::Clipped, true);
        expect(&tone(30_000.0, 9_000.0), quantisation, Status::Clipped, true);
    }
}

#[test]
fn one_bad_sample_outranks_every_other_state() {
    let mut samples = tone(0.0, 0.0);
    samples[3_999] = f32::NAN;
    expect(&samples, None, Status::NonFinite, false);
}

const RATE: f32 = 8_000.0;

fn status(samples: &[f32], quantisation: Option<Quantisation>) -> Status {
    Source { samples, quantisation }.check_at(Isa::best(), RATE).status
}

/// A second of tones, as hertz and peak, in nearly Gaussian noise of the RMS `hiss`.
fn sound(tones: &[(f32, f32)], hiss: f32, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let tones = |time: f32| tones.iter().map(|(hertz, peak)| peak * (TAU * hertz * time).sin()).sum::<f32>();
    (0..8_000).map(|n| tones(n as f32 / RATE) + hiss * (0..12).map(|_| random.f32() - 0.5).sum::<f32>()).collect()
}

fn hum(size: f32, seed: u64) -> Vec<f32> {
    sound(&[(100.1, size), (200.2, size / 2.0), (300.3, size / 3.0)], size / 50.0, seed)
}

fn mapped(samples: Vec<f32>, map: impl Fn(f32) -> f32) -> Vec<f32> {
    samples.into_iter().map(map).collect()
}

#[test]
fn converter_noise_is_silent_in_any_unit_and_to_any_decimals() {
    for (seed, step) in (0..).zip([5.0 / 4_096.0, 3.3 / 1_023.0, 0.0383, 1.0, 16.0 * COUNT]) {
        for (offset, decimals) in [(0.0, 1e7), (2_048.0, 1e4)] {
            let saved = |counts: f32| ((counts.round() + offset) * step * decimals).round() / decimals;
            assert_eq!(status(&mapped(sound(&[], 2.0, seed), saved), None), Status::Silent, "{step}");
            assert_eq!(status(&mapped(hum(15.0, seed), saved), None), Status::Ok, "{step}");
        }
    }
    for hertz in [100.0, 400.0, 500.0, 1_000.0] {
        let period = sound(&[(hertz, 0.5)], 0.0, 0)[..80].repeat(100);
        expect(&period, None, Status::Ok, false);
        expect(&mapped(period, |sample| (sample / COUNT).round() * COUNT), PCM_16, Status::Ok, false);
    }
}

#[test]
fn a_level_with_hiss_is_stuck_but_gravity_with_vibration_is_not() {
    for (seed, level) in (0..).zip([0.015, 0.06, -0.3, 2.5, 9.81]) {
        assert_eq!(status(&mapped(sound(&[], 0.01, seed), |hiss| hiss + level), None), Status::Stuck);
        assert_eq!(status(&mapped(sound(&[(100.0, 0.006)], 0.01, seed), |live| live + level), None), Status::Ok);
    }
}

#[test]
fn faint_pickup_is_silent_but_a_faint_hum_and_a_strong_rotor_are_not() {
    for (seed, mains) in (0..).zip([50.0, 49.92, 60.0, 60.07]) {
        for peak in [3e-4, 1e-3, 5e-3] {
            assert_eq!(status(&sound(&[(mains, peak), (3.0 * mains, peak / 5.0)], 3e-4, seed), None), Status::Silent);
            assert_eq!(status(&sound(&[(mains, peak), (2.0 * mains, peak)], 3e-4, seed), None), Status::Ok);
        }
        assert_eq!(status(&sound(&[(mains, 0.5)], 0.05, seed), None), Status::Ok);
    }
}

#[test]
fn floats_clip_as_the_integers_that_they_came_from() {
    for scale in [1.0, 5.0, 1e-3] {
        let floats = |offset, amplitude| mapped(tone(offset, amplitude), |sample| sample * scale);
        expect(&floats(0.0, 32_000.0), None, Status::Ok, false);
        expect(&floats(0.0, 38_000.0), None, Status::Clipped, true);
        expect(&floats(30_000.0, 9_000.0), None, Status::Clipped, true);
        expect(&mapped(hum(0.75, 1), |sample| sample.clamp(-1.0, 1.0) * scale), None, Status::Ok, true);
        expect(&mapped(sound(&[], 1.2, 1), |sample| sample.clamp(-1.0, 1.0) * scale), None, Status::Clipped, true);
        expect(&mapped(hum(1.0, 1), |sample| sample.signum() * scale), None, Status::Clipped, true);
    }
    // The flat crests of a tone of few counts, and the rests between pulses, are no rails.
    expect(&mapped(sound(&[(50.0, 12.4)], 0.0, 0), |counts| counts.round() * COUNT), PCM_16, Status::Ok, false);
    expect(&mapped(hum(1.0, 1), |sample| sample.max(0.0)), None, Status::Ok, false);
}

/// The first of `channels`, after `bits` were sent in little-endian words of `width` bytes and `lost` were lost.
fn sent(samples: &[f32], [bits, width, channels]: [usize; 3], lost: usize) -> Vec<f32> {
    let word = |sample: f32| (((sample * 2_147_483_648.0) as i32 >> (32 - bits)) << (32 - bits)).to_le_bytes();
    let frame = |&sample: &f32| {
        (1..=channels).flat_map(move |channel| word(sample / channel as f32).into_iter().skip(4 - width))
    };
    let bytes: Vec<u8> = samples.iter().flat_map(frame).collect();
    let read = |frame: &[u8]| frame[..width].iter().fold(0, |word, &byte| word >> 8 | u32::from(byte) << 24);
    bytes[lost..].chunks_exact(width * channels).map(|frame| read(frame) as i32 as f32 / 2_147_483_648.0).collect()
}

#[test]
fn a_stream_that_slipped_is_garbled_at_any_level_and_width() {
    for format in [[16, 2, 1], [16, 2, 2], [24, 3, 1], [24, 3, 2], [24, 4, 1], [32, 4, 1]] {
        for size in [0.004, 0.01, 0.1, 0.5] {
            assert_eq!(status(&sent(&hum(size, 1), format, 0), PCM_32), Status::Ok, "{format:?} at {size}");
            for lost in 1..format[1] {
                let found = status(&sent(&hum(size, 1), format, lost), PCM_32);
                assert_eq!(found, Status::Garbled, "{format:?} at {size}, {lost} lost");
            }
        }
    }
    assert_eq!(status(&sent(&hum(0.001, 1), [16, 2, 1], 1), PCM_16), Status::Garbled);
    for bits in [8, 16] {
        assert_eq!(status(&sent(&sound(&[], 0.45, 1), [bits, 2, 1], 0), PCM_16), Status::Ok, "loud noise");
    }
}

#[test]
fn floats_that_slipped_are_a_sensor_fault_even_if_they_were_once_integers() {
    for samples in [hum(0.01, 1), sent(&hum(0.0052, 1), [16, 2, 1], 0), sent(&hum(0.3, 1), [16, 2, 1], 0)] {
        let bytes: Vec<_> = samples.iter().flat_map(|sample| sample.to_le_bytes()).collect();
        for lost in 0..4 {
            let read: Vec<_> = bytes[lost..].as_chunks().0.iter().map(|word| f32::from_le_bytes(*word)).collect();
            assert_eq!(status(&read, None).is_sensor_fault(), lost > 0, "{lost} lost");
        }
    }
}
