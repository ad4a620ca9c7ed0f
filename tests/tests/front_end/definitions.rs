//! Each stage against its formula, at sizes around every vector width.

use std::f64::consts::PI;

use fastrand::Rng;

use crate::{assert_within, bundled, errors, naive, noise, peak, run};

#[test]
fn lightdd_follows_its_formulas_with_25_and_50_ms_frames() {
    for (length, hop, fft, window) in [(400, 160, 512, 3200), (800, 400, 1024, 2800)] {
        let frames = format!("length = {length}, hop = {hop}, fft = {fft}");
        let changes = [("length = 400, hop = 160, fft = 512", &*frames), ("64000", &*window.to_string())];
        let signal = noise(window);
        let (spectrogram, candidates) = naive::lightdd(&signal, length, hop, fft);
        // The paper counts from 1.
        let pick = (1..=4).chain(7..=10).chain(12..=19).chain([21, 25, 31, 32]);
        for (isa, stages) in run(&bundled("lightdd", &changes), &signal) {
            let [largest, mean] = errors(&stages["spectrogram"], &spectrogram.concat());
            assert!(largest < 1e-2 && mean < 1e-5, "{isa}: {largest:e}, {mean:e}");
            let rows = stages["candidates"].chunks(36).zip(stages["fmfcc"].chunks(20));
            assert_eq!(rows.len(), candidates.len());
            for ((found, picked), expected) in rows.zip(&candidates) {
                assert_within(&found[..24], &expected[..24], 2e-4, isa);
                assert_within(&found[24..], &expected[24..], 1e-1, isa);
                assert!(pick.clone().map(|column| found[column - 1]).eq(picked.iter().copied()));
            }
        }
    }
}

#[test]
fn frames_of_any_size_and_padding_match_the_definition() {
    let mut random = Rng::with_seed(1);
    for case in 0..60 {
        let (fft, hop) = (random.usize(1..70), random.usize(1..40));
        let (length, window) = (random.usize(1..=fft), fft.max(hop) + random.usize(0..200));
        let (level, emphasis) = (["none", "mean", "rms"][case % 3], [0.0, 0.9][random.usize(..2)]);
        let padding = ["none", "inside", "zeros", "reflect"][case % 4];
        let description = format!(
            r#"front_end = {{ rate = 100, window = {window}, level = "{level}", pre_emphasis = {emphasis}, stages = [
                {{ op = "samples" }},
                {{ op = "stft", length = {length}, hop = {hop}, fft = {fft}, padding = "{padding}", taper = "rectangular" }},
                {{ op = "spectrogram" }},
            ] }}"#
        );
        let signal = noise(window);
        let x = naive::condition(&signal, level, emphasis);
        let margin = if case % 4 < 2 { 0 } else { fft / 2 };
        let outside = |at: usize| if padding == "reflect" { x[at] } else { 0.0 };
        let (before, after) = ((1..=margin).rev().map(outside), (1..=margin).map(|at| outside(window - 1 - at)));
        let padded: Vec<_> = before.chain(x.iter().copied()).chain(after).collect();
        let inset = if padding == "none" { [0; 2] } else { [(fft - length) / 2, (fft - length).div_ceil(2)] };
        let taper = [vec![0.0; inset[0]], vec![1.0; length], vec![0.0; inset[1]]].concat();
        let power = naive::power(&padded, &taper, hop, fft).concat();
        for (isa, stages) in run(&description, &signal) {
            assert_within(&stages["samples"], &x, 2e-6, (isa, &description));
            assert_within(&stages["spectrogram"], &power, 1e-5 * peak(&power), (isa, &description));
        }
    }
}

#[test]
fn scalograms_of_any_scales_hop_and_pooling_match_the_definition() {
    let mut random = Rng::with_seed(2);
    for case in 0..24 {
        let (hop, pool) = ([1, 2, 3, 5, 7, 16, 22, 4][case % 8], [random.usize(1..6), random.usize(1..5)]);
        let window = hop * pool[1] + random.usize(0..120);
        let scales: Vec<_> = (0..pool[0] * random.usize(1..9)).map(|_| 2.0 * 200f64.powf(random.f64())).collect();
        let measure = ["magnitude", "power", "real"][case % 3];
        let description = format!(
            r#"front_end = {{ rate = 100, window = {window}, stages = [
                {{ op = "cwt", wavelet = "cmor3-3", scales = {scales:?}, hop = {hop}, pool = {pool:?}, measure = "{measure}" }},
            ] }}"#
        );
        let signal = noise(window);
        let x = naive::condition(&signal, "none", 0.0);
        let measured = |&(re, im): &(f64, f64)| [re.hypot(im), re * re + im * im, re][case % 3];
        let rows: naive::Rows =
            scales.iter().map(|&a| naive::morlet(&x, a, hop).iter().map(measured).collect()).collect();
        for (isa, stages) in run(&description, &signal) {
            assert_within(&stages["cwt"], &naive::pool(&rows, pool), 1e-4 * peak(&rows.concat()), (isa, &description));
        }
    }
}

#[test]
fn cwt_cnn_follows_its_formulas_in_its_top_and_bottom_rows() {
    let signal = noise(1280);
    let x = naive::condition(&signal, "mean", 0.0);
    let row = |k: u32| naive::morlet(&x, 1536.0 / f64::from(k), 5).iter().map(|(re, im)| re.hypot(*im)).collect();
    let expected = naive::pool(&[256, 255, 254, 253, 4, 3, 2, 1].map(row).into(), [4, 4]);
    for (isa, stages) in run(&bundled("cwt-cnn", &[]), &signal) {
        let pooled = &stages["pooled"];
        assert_within(&[&pooled[..64], &pooled[63 * 64..]].concat(), &expected, 1e-4 * peak(&expected), isa);
        let by_value = |a: &usize, b: &usize| pooled[*a].total_cmp(&pooled[*b]);
        let colour = |pixel: Option<usize>| [0, 1, 2].map(|channel| stages["image"][channel * 4096 + pixel.unwrap()]);
        assert_within(&colour((0..4096).min_by(by_value)), &[0.267_004, 0.004_874, 0.329_415], 1e-5, isa);
        assert_within(&colour((0..4096).max_by(by_value)), &[0.993_248, 0.906_157, 0.143_936], 1e-5, isa);
    }
}

#[test]
fn the_real_wavelets_match_their_definitions() {
    let morlet = |t: f64| (-t * t / 2.0).exp() * (5.0 * t).cos();
    let hat = |t: f64| 2.0 / (3f64.sqrt() * PI.powf(0.25)) * (1.0 - t * t) * (-t * t / 2.0).exp();
    let (signal, scales) = (noise(400), [1.0, 2.5, 17.0, 90.0]);
    for (name, wavelet) in [("morl", morlet as fn(f64) -> f64), ("mexh", hat)] {
        let stage = format!(r#"{{ op = "cwt", wavelet = "{name}", scales = {scales:?}, measure = "real" }}"#);
        let coefficient = |scale: f64, at: u32| -> f64 {
            let terms =
                signal.iter().zip(0..).map(|(&x, n)| f64::from(x) * wavelet((f64::from(n) - f64::from(at)) / scale));
            terms.sum::<f64>() / scale.sqrt()
        };
        let expected = scales.map(|scale| Vec::from_iter((0..400).map(|at| coefficient(scale, at)))).concat();
        for (isa, stages) in run(&format!("front_end = {{ rate = 100, window = 400, stages = [{stage}] }}"), &signal) {
            assert_within(&stages["cwt"], &expected, 1e-4 * peak(&expected), (isa, name));
        }
    }
}

#[test]
fn cosine_transforms_of_any_size_match_the_definition() {
    for (bins, count) in (1..=40).map(|count| (40, count)).chain([(6, 6), (16, 16), (17, 13)]) {
        let (length, window) = (2 * bins - 1, 2 * bins + count);
        let description = format!(
            r#"front_end = {{ rate = 100, window = {window}, stages = [
                {{ op = "stft", length = {length}, hop = 1 }}, {{ op = "spectrogram" }}, {{ op = "dct", count = {count} }},
            ] }}"#
        );
        for (isa, stages) in run(&description, &noise(window)) {
            let cosine = |order: usize, bin: usize| (PI * order as f64 * (bin as f64 + 0.5) / bins as f64).cos();
            let transform = |row: &[f32]| -> Vec<f64> {
                (0..count).map(|order| (0..bins).map(|bin| f64::from(row[bin]) * cosine(order, bin)).sum()).collect()
            };
            let expected: Vec<_> = stages["spectrogram"].chunks(bins).flat_map(transform).collect();
            assert_within(&stages["dct"], &expected, 1e-6 * peak(&expected), (isa, bins, count));
        }
    }
}

#[test]
fn derived_stages_match_their_definitions_on_any_shape() {
    for (frames, bins) in [(1, 1), (2, 3), (3, 4), (4, 17), (5, 8), (16, 16), (17, 70), (35, 33)] {
        let (length, window) = (2 * bins - 1, 2 * bins + frames - 2);
        let description = format!(
            r#"front_end = {{ rate = 100, window = {window}, stages = [
                {{ op = "stft", length = {length}, hop = 1 }},
                {{ op = "spectrogram", log = {{ offset = 1 }} }},
                {{ op = "dynamics" }},
                {{ op = "image", input = "spectrogram", colours = "grey", channels = 1, range = [0.05, 1] }},
                {{ op = "flip", input = "spectrogram" }},
                {{ op = "transpose" }},
            ] }}"#
        );
        for (isa, stages) in run(&description, &noise(window)) {
            let rows: naive::Rows =
                stages["spectrogram"].chunks(bins).map(|row| row.iter().map(|&value| value.into()).collect()).collect();
            let turned: Vec<_> = (0..bins).flat_map(|bin| rows.iter().rev().map(move |row| row[bin])).collect();
            let greys: Vec<_> = rows.concat().iter().map(|value| ((value - 0.05) / 0.95).clamp(0.0, 1.0)).collect();
            assert_within(&stages["dynamics"], &naive::dynamics(&rows).concat(), 1e-5, (isa, frames));
            assert_within(&stages["image"], &greys, 1e-6, (isa, frames));
            assert_within(&stages["transpose"], &turned, 0.0, (isa, frames));
        }
    }
}
