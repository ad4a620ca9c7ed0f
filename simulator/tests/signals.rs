//! The signals, measured with a naive Fourier sum.

use std::f64::consts::TAU;

use corehum_simulator::{Condition, Outdoors, Scene, Sensor, Weather};

fn power(samples: &[f32]) -> f64 {
    samples.iter().map(|&sample| f64::from(sample).powi(2)).sum::<f64>() / samples.len() as f64
}

fn decibels(power: f64) -> f64 {
    10.0 * power.log10()
}

/// The power of the tone at `hz`, under a Hann window.
fn tone(samples: &[f32], rate: u32, hz: f64) -> f64 {
    let (count, mut real, mut imaginary) = (samples.len() as f64, 0.0, 0.0);
    for (&sample, at) in samples.iter().zip(0..) {
        let weighted = f64::from(sample) * (1.0 - (TAU * f64::from(at) / count).cos());
        let (sine, cosine) = (TAU * hz * f64::from(at) / f64::from(rate)).sin_cos();
        (real, imaginary) = (real + weighted * cosine, imaginary + weighted * sine);
    }
    2.0 * (real * real + imaginary * imaginary) / (count * count)
}

/// The squared third difference, which is the loudness of the top of the band.
fn crackle(samples: &[f32]) -> Vec<f32> {
    samples.windows(4).map(|near| (near[0] - 3.0 * near[1] + 3.0 * near[2] - near[3]).powi(2)).collect()
}

fn still(condition: Condition) -> Scene {
    Scene { condition, outdoors: Outdoors::Still, seconds: 0.5, ..Scene::default() }
}

#[test]
fn each_fault_has_its_own_sign_for_both_sensors_and_both_grids() {
    for (sensor, mains_hz) in [(Sensor::Sound, 50.0), (Sensor::Vibration, 60.0)] {
        for number in 0..2 {
            let [normal, loose, biased, discharge] =
                Condition::ALL.map(|condition| Scene { sensor, mains_hz, number, ..still(condition) }.samples());
            let harmonics = |samples: &[f32], orders: &[u8]| -> f64 {
                orders.iter().map(|&order| tone(samples, sensor.rate(), mains_hz * f64::from(order))).sum()
            };
            let (even, odd, high) = ([2, 4, 6, 8, 10], [3, 5, 7], [16, 18, 20, 22, 24, 26, 28]);
            assert!(harmonics(&normal, &even) > 0.85 * power(&normal));
            for symmetric in [&normal, &loose, &discharge] {
                assert!(decibels(harmonics(symmetric, &odd) / harmonics(symmetric, &even)) < -20.0);
            }
            assert!(decibels(harmonics(&biased, &odd) / harmonics(&biased, &even)) > -12.0);
            assert!(decibels(harmonics(&loose, &high) / harmonics(&normal, &high)) > 6.0);
            assert!(decibels(harmonics(&crackle(&discharge), &[2]) / harmonics(&crackle(&normal), &[2])) > 30.0);
        }
    }
}

#[test]
fn a_fault_comes_and_goes_when_asked() {
    let samples = Scene { normal_around: 0.5, ..still(Condition::Discharge) }.samples();
    let levels: Vec<_> = samples.chunks(4_000).map(|part| decibels(power(&crackle(part)))).collect();
    assert_eq!(levels.len(), 6);
    assert!(levels[2].min(levels[3]) > levels[0].max(levels[5]) + 30.0, "{levels:?}");
}

#[test]
fn weather_is_added_at_the_stated_level_and_changes_nothing_else() {
    for number in 0..3 {
        let scene = Scene { number, seconds: 2.0, ..still(Condition::Normal) };
        let hum = scene.samples();
        for (outdoors, expected) in [(Outdoors::Light, -33.0..-11.0), (Outdoors::Heavy, -8.0..9.0)] {
            let weather: Vec<_> = Scene { outdoors, ..scene }.samples().iter().zip(&hum).map(|(a, b)| a - b).collect();
            let level = decibels(power(&weather) / power(&hum));
            assert!(expected.contains(&level), "{outdoors:?}: {level} dB");
        }
    }
}

#[test]
fn the_seed_and_the_number_decide_the_samples() {
    let samples = |seed, number| Scene { seed, number, seconds: 0.1, ..Scene::default() }.samples();
    assert_eq!(samples(1, 0), samples(1, 0));
    assert_ne!(samples(1, 0), samples(2, 0));
    assert_ne!(samples(1, 0), samples(1, 14));
}

#[test]
fn every_weather_has_unit_power_at_any_rate_and_length() {
    for weather in Weather::ALL {
        for (seed, (rate, length)) in (0..).zip([(16_000, 8_000), (100, 300), (96_000, 500), (8_000, 1)]) {
            assert!((power(&weather.samples(rate, length, seed)) - 1.0).abs() < 1e-4, "{weather:?} at {rate} Hz");
        }
        assert!(weather.samples(8_000, 0, 0).is_empty());
    }
}
