//! The stages that measure the lines of the mains, on signals whose lines follow from a formula.

use std::f64::consts::TAU;

use corehum_compiler::compile_front_end;

use crate::{assert_within, noise, run};

const RATE: f64 = 8_000.0;

fn describe(stages: &str) -> String {
    format!("front_end = {{ rate = 8000, window = 12000, stages = [{stages}] }}")
}

fn signal(at: impl Fn(f64) -> f64) -> Vec<f32> {
    (0..12_000).map(|index| at(f64::from(index) / RATE) as f32).collect()
}

#[test]
fn harmonics_are_the_mean_squares_of_the_tones_and_the_bands_between_them_hold_the_rest() {
    let peaks = [0.02, 0.5, 0.01, 0.2];
    let hum = signal(|time| (1..).zip(peaks).map(|(k, peak)| peak * (TAU * 60.15 * f64::from(k) * time).sin()).sum());
    let samples: Vec<_> = hum.iter().zip(noise(12_000)).map(|(hum, noise)| 3.0 + hum + 0.01 * noise).collect();
    let description = describe(
        r#"{ op = "periodogram" }, { op = "harmonics", mains = 60, count = 4 },
        { op = "between_harmonics", input = "periodogram", mains = 60, count = 4, edges = [30, 900, 4000], log = { floor = 1e-20, unit = "power_db" } }"#,
    );
    // A Hann bin of a second takes in 1.5 Hz of the 4,000.
    let noise_db = 10.0 * (1e-4 / 12.0 * 1.5 / 4_000_f64).log10();
    for (isa, stages) in run(&description, &samples) {
        let levels: Vec<_> = stages["harmonics"].iter().step_by(2).copied().collect();
        assert_within(&levels, &peaks.map(|peak: f64| 10.0 * (peak * peak / 2.0).log10()), 0.15, isa);
        assert_within(&stages["between_harmonics"], &[noise_db; 2], 1.0, isa);
    }
}

#[test]
fn an_envelope_spectrum_has_the_modulation_of_its_own_band() {
    // The power of this carrier is (1 + 0.8·cos) / 2.
    let pulsing = |time: f64| (1.0 + 0.8 * (TAU * 25.0 * time).cos()).sqrt() * (TAU * 3_000.0 * time).sin();
    let samples = signal(|time| pulsing(time) + (TAU * 1_000.0 * time).sin());
    let description = describe(
        r#"{ op = "envelope_spectrum", edges = [0, 2000, 4000] }, { op = "harmonics", mains = 25, count = 1 }"#,
    );
    for (isa, stages) in run(&description, &samples) {
        let [steady, _, pulsed, _] = stages["harmonics"][..] else { panic!("expected two lines") };
        assert_within(&[pulsed], &[20.0 * (0.4 / 2_f64.sqrt()).log10()], 0.1, isa);
        assert!(steady < pulsed - 50.0, "{isa}: {steady}");
    }
}

#[test]
fn lines_that_cannot_be_measured_are_refused_with_the_reason() {
    for (stages, reason) in [
        (r#"{ op = "samples" }, { op = "harmonics", mains = 50, count = 2 }"#, "must be a `periodogram`"),
        (r#"{ op = "periodogram", length = 800 }, { op = "harmonics", mains = 50, count = 2 }"#, "from 80 Hz"),
        (r#"{ op = "periodogram" }, { op = "harmonics", mains = 50, count = 80 }"#, "do not fit"),
        (r#"{ op = "periodogram" }, { op = "harmonics", mains = 50, count = 0 }"#, "empty"),
        (r#"{ op = "periodogram", length = 12001 }"#, "`length`"),
        (r#"{ op = "envelope_spectrum", edges = [2000, 1000] }"#, "rising"),
        (r#"{ op = "envelope_spectrum", edges = [1010, 1020] }"#, "too narrow"),
        (r#"{ op = "envelope_spectrum", edges = [0, 1000], hop = 0 }"#, "`length`"),
        (
            r#"{ op = "periodogram" }, { op = "between_harmonics", mains = 50, count = 2, edges = [98, 102] }"#,
            "too narrow",
        ),
    ] {
        let error = compile_front_end(&describe(stages)).unwrap_err().to_string();
        assert!(error.contains(reason), "{stages}: {error}");
    }
}
