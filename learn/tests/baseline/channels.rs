//! Recordings of several channels.

use std::ops::ControlFlow;

use corehum_engine::Plan;
use corehum_engine::screening::{Source, Symptom};
use corehum_learn::{BaselineOptions, Corpus, Signal, accept_as_normal, extend_baseline};

use crate::sounds::{Studio, mix};
use crate::{each_window, expect, learn, try_learn_from};

const RATE: u32 = 4_000;

fn frames(channels: &[&[f32]]) -> Vec<f32> {
    (0..channels[0].len()).flat_map(|index| channels.iter().map(move |channel| channel[index])).collect()
}

fn corpus(frames: &[f32], channels: usize) -> Corpus<'_> {
    Corpus { signals: vec![Signal::Frames(Source::floats(frames), RATE.into(), channels)], options: Default::default() }
}

fn learn_all(channels: &[&[f32]]) -> (Plan, String) {
    try_learn_from(&corpus(&frames(channels), channels.len()), &BaselineOptions::default()).unwrap()
}

/// One whole window after another.
fn windows(plan: &Plan, channels: &[&[f32]]) -> Vec<f32> {
    let window = plan.window().unwrap();
    let starts = (0..channels[0].len() / window).map(|index| index * window);
    starts.flat_map(|start| channels.iter().flat_map(move |channel| &channel[start..][..window])).copied().collect()
}

#[test]
fn each_axis_is_judged_as_it_would_be_alone() {
    let mut studio = Studio::new(RATE, 50.0, 12);
    // The y axis hears no hum, and the z axis feels gravity.
    let upright = |samples: Vec<f32>| Vec::from_iter(samples.into_iter().map(|sample| sample + 1.0));
    let healthy = [studio.hum(), studio.rain(0.0), upright(studio.hum())];
    let (plan, _) = learn_all(&healthy.each_ref().map(Vec::as_slice));
    let alone = healthy.each_ref().map(|channel| learn(&[channel], RATE));
    assert_eq!((plan.channels(), plan.channel()), (3, Some("1,2,3")));

    studio.seconds = 4;
    let (x, y, z) = (studio.hum(), studio.rain(0.0), upright(studio.hum()));
    let (loud_y, loose_z, drowned_x) =
        (studio.rain(10.0), upright(studio.loose_hum(8.0)), mix(&[&x, &studio.rain(35.0)]));
    expect(&plan, &windows(&plan, &[&x, &y, &z]), "normal");
    expect(&plan, &windows(&plan, &[&drowned_x, &y, &z]), "masked");
    for (channels, faulty, symptom) in [
        ([&x[..], &y, &loose_z], 3, Symptom::EvenHarmonics),
        ([&drowned_x, &y, &loose_z], 3, Symptom::EvenHarmonics),
        ([&x, &loud_y, &z], 2, Symptom::Spectrum),
    ] {
        let scores = each_window(&plan, &windows(&plan, &channels), |found| {
            assert!(found.label() == Some("abnormal") && found.shows(symptom));
            assert!(found.findings().count() > 0 && found.findings().all(|finding| finding.channel == Some(faulty)));
            found.score().unwrap()
        });
        let index = faulty as usize - 1;
        let expected = each_window(&alone[index], channels[index], |found| found.score().unwrap());
        assert!(scores.iter().zip(&expected).all(|(a, b)| (a / b - 1.0).abs() < 1e-3), "{scores:?}, {expected:?}");
    }

    let (new_season, window) = (frames(&[&x, &y, &loose_z]), plan.window_len().unwrap());
    let extended = extend_baseline(&plan, &corpus(&new_season, 3), &mut |_| ControlFlow::Continue(())).unwrap().result;
    let marked = accept_as_normal(&plan, &Vec::from_iter(windows(&plan, &[&x, &y, &loose_z]).chunks(window))).unwrap();
    for plan in [extended, marked] {
        assert_eq!(plan.channel(), Some("1,2,3"));
        expect(&plan, &windows(&plan, &[&x, &y, &loose_z]), "normal");
        expect(&plan, &windows(&plan, &[&x, &y, &z]), "normal");
        expect(&plan, &windows(&plan, &[&studio.loose_hum(8.0), &y, &z]), "abnormal");
    }
}

#[test]
fn a_dead_channel_is_left_out_with_a_word_and_a_copy_without_one() {
    let mut studio = Studio::new(RATE, 50.0, 8);
    let (left, right, dead) = (studio.hum(), studio.hum(), vec![0.0; 8 * RATE as usize]);
    let failing = [&studio.hum()[..dead.len() / 2], &dead[dead.len() / 2..]].concat();
    for (channels, stored, is_told) in [
        (&[&left[..], &left][..], None, false),
        (&[&left, &dead], None, true),
        (&[&dead, &right], Some("2"), true),
        (&[&left, &failing, &right], Some("1,3"), true),
    ] {
        let (plan, warnings) = learn_all(channels);
        assert_eq!((plan.channel(), warnings.contains("is left out")), (stored, is_told), "{warnings}");
        assert_eq!(plan.channels(), stored.map_or(1, |stored| stored.split(',').count()));
    }
}

#[test]
fn a_quiet_axis_under_gravity_is_learnt_and_a_tone_on_it_is_found() {
    let mut studio = Studio::new(RATE, 50.0, 8);
    let quiet = |studio: &mut Studio| Vec::from_iter(studio.rain(-20.0).into_iter().map(|hiss| hiss + 1.0));
    let (plan, _) = learn_all(&[&studio.hum(), &quiet(&mut studio)]);
    assert_eq!(plan.channels(), 2);
    studio.seconds = 3;
    let (x, z) = (studio.hum(), quiet(&mut studio));
    expect(&plan, &windows(&plan, &[&x, &z]), "normal");
    expect(&plan, &windows(&plan, &[&x, &mix(&[&z, &studio.tone(300.0, 10.0)])]), "abnormal");
}
