//! Signals at the edges of what a sensor can give.

use std::f64::consts::TAU;

use crate::{assert_within, bundled, naive, noise, run, run_all};

/// Both bundled front ends with their windows, each with the stages that its network takes.
fn both() -> [(String, usize, &'static [&'static str]); 2] {
    [
        (bundled("lightdd", &[("64000", "2000")]), 2000, &["spectrogram", "fmfcc"]),
        (bundled("cwt-cnn", &[]), 1280, &["image"]),
    ]
}

#[test]
fn every_stage_is_finite_on_silence_and_on_a_constant() {
    let decibels = r#"front_end = { rate = 100, window = 300, stages = [
        { op = "stft", length = 32, hop = 16, measure = "magnitude" },
        { op = "mel", bands = 30, log = { floor = 1e-10, unit = "amplitude_db", depth = 80, relative = true } },
        { op = "cwt", wavelet = "morl", scales = [2, 9], log = { offset = 1e-6 }, pywavelets = { precision = 10 } },
        { op = "image", shading = "contours" },
    ] }"#;
    for (description, window, _) in both().into_iter().chain([(decibels.into(), 300, &[][..])]) {
        for (isa, results) in run_all(&description, &[&vec![0.0; window], &vec![0.3; window], &vec![1e-41; window]]) {
            for (name, values) in results.iter().flatten() {
                assert!(values.iter().all(|value| value.is_finite()), "{isa}: {name}");
            }
        }
    }
}

#[test]
fn a_large_offset_changes_nothing() {
    for (description, window, inputs) in both() {
        // Whole counts, so that the offset costs the samples no digits.
        let plain: Vec<_> = noise(window).iter().map(|sample| (sample * 20.0).round()).collect();
        let raised: Vec<_> = plain.iter().map(|sample| sample + 8e6).collect();
        for (isa, results) in run_all(&description, &[&plain, &raised]) {
            inputs.iter().for_each(|&name| assert_within(&results[1][name], &results[0][name], 2e-3, (isa, name)));
        }
    }
}

#[test]
fn the_level_is_right_wherever_a_spike_falls() {
    let description = r#"front_end = { rate = 1, window = 9001, level = "rms", stages = [{ op = "samples" }] }"#;
    for place in [0, 1, 147, 9000] {
        let mut signal = noise(9001);
        signal[place] = 1e5;
        let expected = naive::condition(&signal, "rms", 0.0);
        run(description, &signal).for_each(|(isa, stages)| assert_within(&stages["samples"], &expected, 2e-3, isa));
    }
}

#[test]
fn any_amplitude_gives_the_same_features_or_nan() {
    for (description, window, inputs) in both() {
        // LightDD's level has a floor, below which it treats a window as silent.
        let least = if inputs.len() == 1 { -100 } else { -16 };
        let powers = [0, least, 50, 62, 90, 127];
        let signals = powers.map(|power| noise(window).iter().map(|x| x * 2f32.powi(power)).collect::<Vec<_>>());
        for (isa, results) in run_all(&description, &signals.each_ref().map(Vec::as_slice)) {
            for (power, stages) in powers.into_iter().zip(&results) {
                for &name in inputs.iter().filter(|&&name| power <= 50 || !stages[name].iter().all(|x| x.is_nan())) {
                    assert_within(&stages[name], &results[0][name], 2e-3, (isa, name, power));
                }
            }
        }
    }
}

#[test]
fn an_overflow_is_never_hidden_by_a_later_stage() {
    let description = r#"front_end = { rate = 100, window = 64, stages = [
        { op = "stft", length = 16, hop = 16 },
        { op = "spectrogram" },
        { op = "image", name = "fixed", range = [0, 1] },
        { op = "image", input = "spectrogram", shading = "contours" },
        { op = "mel", input = "stft", bands = 2, log = { floor = 1e-9, depth = 9 } },
    ] }"#;
    let signal: Vec<_> = noise(64).iter().map(|sample| sample * 1e25).collect();
    for (isa, stages) in run(description, &signal) {
        stages.iter().for_each(|(name, values)| assert!(!values.iter().any(|x| x.is_finite()), "{isa}: {name}"));
    }
}

#[test]
fn a_tone_peaks_in_its_own_row_up_to_nyquist_and_leaves_no_ghost() {
    let description = bundled("cwt-cnn", &[("pool = [4, 4]", "pool = [1, 64]")]);
    // Below these rows, the window holds too few cycles to tell neighbours apart.
    let rows: [usize; 251] = std::array::from_fn(|row| row);
    let tone = |row: usize| (0..1280).map(|n| (TAU * f64::from(n) * (256 - row) as f64 / 512.0).cos() as f32).collect();
    let tones: [Vec<f32>; _] = rows.map(tone);
    for (isa, results) in run_all(&description, &tones.each_ref().map(Vec::as_slice)) {
        for (row, stages) in rows.into_iter().zip(results) {
            let middle: Vec<_> = stages["pooled"].iter().skip(1).step_by(4).copied().collect();
            let loudest = (0..256).max_by(|&a, &b| middle[a].total_cmp(&middle[b])).unwrap();
            // Within a wavelet's bandwidth of Nyquist, a tone merges with its mirror image and the peak lies between.
            let highest = if row < 20 { 0 } else { row - 1 };
            assert!((highest..=row + 1).contains(&loudest), "{isa}: the tone of row {row} peaks in row {loudest}");
            let far = |other: &usize| !(0.5..2.0).contains(&((256 - other) as f64 / (256 - row) as f64));
            let ghost = (0..230).filter(far).find(|&other| middle[other] > 0.01 * middle[row]);
            assert_eq!(ghost, None, "{isa}: the tone of row {row}");
        }
    }
}
