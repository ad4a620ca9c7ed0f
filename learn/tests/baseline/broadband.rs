//! The baseline of any other machine.

use corehum_engine::Plan;
use corehum_learn::Sensitivity;

use crate::sounds::{Studio, mix};
use crate::{each_window, expect, extend, learn};

fn whole_db(plan: &Plan) -> f32 {
    Sensitivity::of(plan).unwrap().unwrap().whole_db
}

#[test]
fn every_recorded_load_is_normal_at_any_rate_and_scale() {
    for (rate, seconds, db) in [(100, 250, -140.0), (8_000, 6, 0.0), (16_000, 6, 160.0)] {
        let mut studio = Studio::new(rate, 50.0, seconds);
        let plan = learn(&[&studio.rain(db), &studio.rain(db + 6.0)], rate);
        [0.0, 6.0].into_iter().for_each(|load| expect(&plan, &studio.rain(db + load), "normal"));
        let fault = studio.rain(db + 40.0);
        expect(&plan, &fault, "abnormal");
        assert!(
            each_window(&plan, &fault, |found| found.moved_bands().all(|band| (band.change_db - 34.0).abs() < 4.0))[0]
        );
    }
}

#[test]
fn knocks_are_abnormal_before_the_level_has_moved() {
    let mut studio = Studio::new(8_000, 50.0, 60);
    let plan = learn(&[&studio.rain(0.0)], 8_000);
    studio.seconds = 3;
    expect(&plan, &studio.rain(1.5), "normal");
    expect(&plan, &mix(&[&studio.rain(-1.0), &studio.bursts(5.0, -1.0)]), "abnormal");
    expect(&plan, &studio.rain(f64::from(whole_db(&plan)) + 0.5), "abnormal");
}

#[test]
fn speech_and_weather_among_the_recordings_do_not_widen_it() {
    let mut studio = Studio::new(8_000, 50.0, 60);
    let healthy = studio.rain(0.0);
    let alone = learn(&[&healthy], 8_000);
    let mixed = learn(&[&healthy, &studio.voice(20.0), &studio.voice(40.0), &studio.rain(25.0)], 8_000);
    assert!(whole_db(&mixed) <= whole_db(&alone) + 0.25, "{} against {}", whole_db(&mixed), whole_db(&alone));
    studio.seconds = 3;
    for fault in [studio.rain(4.0), studio.rain(-10.0), mix(&[&studio.rain(0.0), &studio.tone(1_000.0, 10.0)])] {
        expect(&mixed, &fault, "abnormal");
    }
}

#[test]
fn snapshots_of_a_tenth_of_a_second_are_enough() {
    for (rate, length) in [(25_600, 2_560), (1_000, 1_000), (1_000, 100)] {
        let mut studio = Studio::new(rate, 50.0, 6);
        let healthy = mix(&[&studio.rain(0.0), &studio.tone(130.0, 0.0)]);
        let plan = learn(&healthy.chunks(length).take(6).collect::<Vec<_>>(), rate);
        let own_rate = plan.rate().unwrap();
        assert_eq!(plan.window().unwrap() * rate as usize, length * own_rate as usize);
        expect(&plan, &Studio::new(own_rate, 50.0, 1).rain(20.0), "abnormal");
    }
}

#[test]
fn a_baseline_of_the_first_release_can_be_extended() {
    let old = Plan::from_bytes(include_bytes!("../../../monitor/tests/fixtures/baseline-1.plan")).unwrap();
    let mut studio = Studio::new(old.rate().unwrap(), 50.0, 12);
    expect(&old, &studio.rain(30.0), "abnormal");
    let extended = extend(&old, &studio.rain(30.0));
    expect(&extended, &studio.rain(30.0), "normal");
    expect(&extended, &studio.rain(40.0), "abnormal");
    assert_eq!(whole_db(&extended), whole_db(&old));

    let unsteady = studio.voice(30.0);
    expect(&extend(&extended, &unsteady), &unsteady, "normal");
}
