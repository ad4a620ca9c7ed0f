//! The baseline of a machine that hums.

use corehum_engine::screening::{EARLY_WARNING, Finding, Symptom};
use corehum_engine::{Plan, Status};
use corehum_learn::{BaselineOptions, Detector, Sensitivity};

use crate::sounds::{Studio, mix};
use crate::{each_window, expect, extend, learn, try_learn};

/// A baseline of ten calm seconds, and a studio that goes on with three at a time.
fn calm(rate: u32, mains: f64) -> (Plan, Studio) {
    let mut studio = Studio::new(rate, mains, if rate < 4_000 { 25 } else { 10 });
    let plan = learn(&[&studio.hum()], rate);
    studio.seconds = if rate < 4_000 { 9 } else { 3 };
    (plan, studio)
}

/// The findings of the first window, and the symptoms that it shows.
fn observed(plan: &Plan, samples: &[f32]) -> (Vec<Finding>, Vec<Symptom>) {
    expect(plan, samples, "abnormal");
    let shown = |found: corehum_engine::Diagnosis<'_>| {
        (found.findings().collect(), Symptom::ALL.iter().copied().filter(|&symptom| found.shows(symptom)).collect())
    };
    each_window(plan, samples, shown).swap_remove(0)
}

#[test]
fn sound_and_vibration_at_either_mains_are_judged_by_their_harmonics() {
    for (rate, mains) in [(8_000, 50.0), (16_000, 60.0), (1_000, 50.0), (2_560, 60.0)] {
        let (plan, mut studio) = calm(rate, mains);
        assert_eq!(Sensitivity::of(&plan).unwrap().unwrap().mains_hz, Some(mains as f32), "{rate} Hz");
        expect(&plan, &mix(&[&studio.hum(), &studio.rain(-10.0)]), "normal");

        let (findings, symptoms) =
            observed(&plan, &studio.changed_hum(|harmonic| 6.0 * f64::from(matches!(harmonic, 4 | 6))));
        assert_eq!((findings.len(), symptoms), (2, vec![Symptom::EvenHarmonics]), "{findings:?}");
        for (finding, harmonic) in findings.iter().zip([4, 6]) {
            assert_eq!((finding.harmonic, finding.low_hz), (harmonic, (harmonic as f32 - 0.5) * mains as f32));
            assert!((finding.change_db - 6.0).abs() < 0.3, "{finding}");
        }
        assert_eq!(
            observed(&plan, &studio.changed_hum(|harmonic| f64::from(12 * (harmonic % 2)))).1,
            [Symptom::OddHarmonics]
        );
    }
}

#[test]
fn only_sound_that_is_locked_to_the_mains_is_a_fault() {
    let (plan, mut studio) = calm(8_000, 50.0);
    for other in [studio.rain(3.0), studio.voice(-6.0), studio.tone(273.0, 6.0), studio.bursts(37.0, -6.0)] {
        let scene = mix(&[&studio.hum(), &other]);
        expect(&plan, &scene, "normal");
        let background = each_window(&plan, &scene, |found| found.background().unwrap().score);
        assert!(background.iter().all(|&score| score > 1.0), "{background:?}");
    }
    assert!(
        each_window(&plan, &studio.hum(), |found| found.background().unwrap().score).iter().all(|&score| score < 0.5)
    );

    let (findings, symptoms) = observed(&plan, &mix(&[&studio.hum(), &studio.bursts(100.0, -20.0)]));
    assert_eq!(symptoms, [Symptom::Discharge]);
    assert!(findings.iter().all(|finding| finding.harmonic == 2 && finding.low_hz >= 1_000.0), "{findings:?}");
}

#[test]
fn tones_that_beat_are_no_discharge_and_do_not_hide_one() {
    let (plan, mut studio) = calm(8_000, 50.0);
    let tones = mix(&[
        &studio.tone(1_450.0, -15.0),
        &studio.tone(1_550.0, -15.0),
        &studio.tone(100.0, 0.0),
        &studio.rain(-35.0),
    ]);
    assert!(!observed(&plan, &tones).1.contains(&Symptom::Discharge));
    assert!(observed(&plan, &mix(&[&tones, &studio.bursts(100.0, -20.0)])).1.contains(&Symptom::Discharge));
}

#[test]
fn a_drowned_hum_is_masked_and_a_missing_one_is_never_normal() {
    let (plan, mut studio) = calm(8_000, 60.0);
    expect(&plan, &mix(&[&studio.loose_hum(4.0), &studio.rain(25.0)]), "masked");
    assert_eq!(observed(&plan, &studio.rain(-35.0)).1, [Symptom::HumGone]);
    for db in (-20..=40).step_by(4) {
        let statuses =
            each_window(&plan, &studio.rain(db.into()), |found| (found.status(), found.shows(Symptom::HumGone)));
        assert!(
            statuses.iter().all(|&found| found == (Status::Ok, true) || found == (Status::Masked, false)),
            "{db} dB"
        );
    }
}

#[test]
fn rain_that_leaves_the_hum_clear_can_still_hide_a_discharge() {
    let (plan, mut studio) = calm(8_000, 50.0);
    let discharge = observed(&plan, &mix(&[&studio.hum(), &studio.bursts(100.0, -25.0)])).0[0];
    let loose = observed(&plan, &studio.loose_hum(6.0)).0[0];
    for (rain_db, expected) in [(-60.0, [true, true]), (-5.0, [false, true]), (30.0, [false, false])] {
        let scene = mix(&[&studio.hum(), &studio.rain(rain_db)]);
        let found = each_window(&plan, &scene, |found| [discharge, loose].map(|finding| found.could_show(&finding)));
        assert_eq!(found, [expected; 3], "rain at {rain_db} dB");
    }
}

#[test]
fn the_stated_sensitivity_is_what_it_catches_and_a_warning_comes_before() {
    let (plan, mut studio) = calm(8_000, 50.0);
    let Sensitivity { whole_db, single_db, discharge_db, .. } = Sensitivity::of(&plan).unwrap().unwrap();
    assert!(whole_db < 3.0, "{whole_db}");
    for (beyond, label) in [(-0.6, "normal"), (0.6, "abnormal")] {
        expect(&plan, &studio.changed_hum(|_| f64::from(whole_db) + beyond), label);
        expect(
            &plan,
            &studio.changed_hum(|harmonic| if harmonic == 6 { f64::from(single_db) + beyond } else { 0.0 }),
            label,
        );
    }
    // Each band holds over a fifth of the bursts' power.
    expect(&plan, &mix(&[&studio.hum(), &studio.bursts(100.0, f64::from(discharge_db.unwrap()) + 7.0)]), "abnormal");
    let scores = each_window(&plan, &studio.changed_hum(|_| f64::from(whole_db) - 0.3), |found| found.score().unwrap());
    assert!(scores.iter().all(|&score| score > EARLY_WARNING), "{scores:?}");
}

#[test]
fn weather_and_speech_among_the_recordings_blind_nothing() {
    let mut studio = Studio::new(8_000, 50.0, 10);
    let noisy =
        [mix(&[&studio.hum(), &studio.rain(5.0)]), mix(&[&studio.hum(), &studio.voice(10.0)]), studio.voice(20.0)];
    let recordings = [&studio.hum()[..], &noisy[0], &noisy[1], &noisy[2], &studio.rain(20.0)];
    let (plan, warnings) = try_learn(&recordings, 8_000, &BaselineOptions::default()).unwrap();
    assert!(warnings.contains("recording 4: left out 10 windows with no clear hum"), "{warnings}");
    assert!(warnings.contains("cover too little"), "{warnings}");

    studio.seconds = 3;
    expect(&plan, &studio.hum(), "normal");
    let odd = studio.changed_hum(|harmonic| f64::from(6 * (harmonic % 2)));
    for fault in [studio.loose_hum(3.0), odd, mix(&[&studio.hum(), &studio.bursts(100.0, -25.0)]), studio.rain(-35.0)] {
        expect(&plan, &fault, "abnormal");
    }
}

#[test]
fn an_extension_accepts_its_recording_and_nothing_else() {
    let (plan, mut studio) = calm(8_000, 50.0);
    let winter = |harmonic| if harmonic == 2 { 8.0 } else { 0.0 };
    expect(&plan, &studio.changed_hum(winter), "abnormal");
    let extended = extend(&plan, &mix(&[&studio.changed_hum(winter), &studio.rain(0.0)]));
    expect(&extended, &studio.changed_hum(winter), "normal");
    expect(&extended, &studio.hum(), "normal");
    expect(&extended, &studio.loose_hum(3.0), "abnormal");
    // The rain hid the pulses in the new recording, so they stay as they were.
    expect(&extended, &mix(&[&studio.changed_hum(winter), &studio.bursts(100.0, -25.0)]), "abnormal");
}

#[test]
fn any_unit_serves() {
    let mut studio = Studio::new(8_000, 50.0, 5);
    let scenes = [studio.hum(), studio.hum(), mix(&[&studio.hum(), &studio.bursts(100.0, -20.0)])];
    for scale in [1e-9, 1e11] {
        let [healthy, later, faulty] =
            scenes.each_ref().map(|scene| scene.iter().map(|sample| sample * scale).collect::<Vec<_>>());
        let plan = learn(&[&healthy], 8_000);
        expect(&plan, &later, "normal");
        assert_eq!(observed(&plan, &faulty).1, [Symptom::Discharge], "{scale}");
    }
}

#[test]
fn the_user_may_choose_the_detector_and_the_tolerance() {
    let mut studio = Studio::new(8_000, 60.0, 6);
    let with = |samples: &[f32], detector, tolerance| {
        let learnt =
            try_learn(&[samples], 8_000, &BaselineOptions { detector, tolerance, ..BaselineOptions::default() });
        learnt.map(|(plan, _)| Sensitivity::of(&plan).unwrap().unwrap())
    };
    let (hum, rotor) = (studio.hum(), mix(&[&studio.tone(60.0, 30.0), &studio.hum()]));
    assert_eq!(with(&hum, Some(Detector::Broadband), None).unwrap().mains_hz, None);
    assert_eq!(with(&rotor, None, None).unwrap().mains_hz, None);
    assert_eq!(with(&rotor, Some(Detector::Hum), None).unwrap().mains_hz, Some(60.0));
    assert!(with(&hum, None, Some(3.0)).unwrap().whole_db > 2.0 * with(&hum, None, None).unwrap().whole_db);
    assert!(with(&studio.rain(0.0), Some(Detector::Hum), None).is_err());
}
