//! The sound of an alarm that a person has marked as normal.

use corehum_engine::Plan;
use corehum_learn::{Error, accept_as_normal};

use crate::sounds::Studio;
use crate::{expect, learn};

fn accept(plan: &Plan, samples: &[f32]) -> Result<Plan, Error> {
    accept_as_normal(plan, &Vec::from_iter(samples.chunks_exact(plan.window().unwrap())))
}

#[test]
fn one_window_or_a_changing_sound_becomes_normal_and_other_faults_do_not() {
    let mut studio = Studio::new(5_000, 50.0, 12);
    let (hum, broadband) = (learn(&[&studio.hum()], 5_000), learn(&[&studio.rain(0.0)], 5_000));
    studio.seconds = 1;
    let louder = [6.0, 12.0, 18.0, 24.0].map(|db| studio.changed_hum(|_| db)).concat();
    let noisier = [10.0, 20.0, 30.0].map(|db| studio.rain(db)).concat();
    for (plan, alarm, healthy, fault) in [
        (&hum, studio.loose_hum(8.0), studio.hum(), studio.loose_hum(16.0)),
        (&hum, louder, studio.hum(), studio.loose_hum(-12.0)),
        (&broadband, noisier, studio.rain(0.0), studio.rain(-15.0)),
    ] {
        expect(plan, &alarm, "abnormal");
        let extended = accept(plan, &alarm).unwrap();
        expect(&extended, &alarm, "normal");
        expect(&extended, &healthy, "normal");
        expect(&extended, &fault, "abnormal");
    }
    expect(&accept(&hum, &studio.loose_hum(8.0)).unwrap(), &studio.loose_hum(8.0), "normal");

    for (samples, words) in [(studio.rain(-35.0), "the hum is gone"), (vec![0.0; 5_000], "the sensor was at fault")] {
        assert!(accept(&hum, &samples).unwrap_err().to_string().contains(words));
    }
}
