//! Learning, then diagnosing with what was learnt.

use corehum_engine::format::{Constant, Program};
use corehum_engine::screening::Screening;
use corehum_engine::{Isa, Plan, Session, Status};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use super::*;
use corehum_compiler::{Options, compile};

const WIDTH: usize = 20;
/// A model whose embedding is its window.
const DESCRIPTION: &str = r#"
front_end = { rate = 100, window = 20, stages = [{ op = "samples" }] }
layers = [{ name = "window", op = "flatten" }, { name = "classify", op = "linear" }]
outputs = { logits = "classify", embedding = "window" }
"#;

fn model(description: &str) -> Vec<u8> {
    let weights = TensorView::new(Dtype::F32, vec![2, WIDTH], &[0; 8 * WIDTH]).unwrap();
    let metadata = [(corehum_compiler::METADATA_KEY.to_owned(), description.to_owned())];
    safetensors::serialize([("classify.weight", weights)], Some(metadata.into())).unwrap()
}

/// Windows around `centre` that vary ten times as much in their first value as in the others.
fn cloud(centre: f32, windows: usize, random: &mut fastrand::Rng) -> Vec<f32> {
    (0..windows * WIDTH).map(|at| centre + (random.f32() - 0.5) * if at % WIDTH == 0 { 10.0 } else { 1.0 }).collect()
}

fn calibration() -> Calibration {
    let mut random = fastrand::Rng::with_seed(1);
    let known = [("a", 5.0), ("b", -5.0), ("a", 5.0)];
    let known = known.map(|(label, centre)| Known { label: label.into(), embeddings: cloud(centre, 150, &mut random) });
    Calibration::learn(WIDTH, &known).unwrap()
}

fn screen(program: &Program, window: &[f32]) -> (Status, f32) {
    let mut session = Session::new(&Plan::from_program(program.clone(), Isa::best()).unwrap());
    let diagnosis = session.diagnose(window).unwrap();
    assert_eq!((diagnosis.label().is_some(), diagnosis.logits().len()), (diagnosis.status() == Status::Ok, 2));
    (diagnosis.status(), diagnosis.novelty().unwrap())
}

#[test]
fn input_is_familiar_near_each_class_and_along_its_spread_but_not_between_classes() {
    let program = calibration().apply(compile(&model(DESCRIPTION), &Options::default()).unwrap()).unwrap();
    let mut random = fastrand::Rng::with_seed(2);
    for (centre, expected) in [(5.0, Status::Ok), (-5.0, Status::Ok), (0.0, Status::Unfamiliar), (1e30, Status::Stuck)]
    {
        assert!(cloud(centre, 50, &mut random).chunks(WIDTH).all(|window| screen(&program, window).0 == expected));
    }
    let moved =
        |index: usize| std::array::from_fn::<_, WIDTH, _>(|at| 5.0 + at as f32 / 100.0 + 4.0 * f32::from(at == index));
    assert_eq!([0, 1].map(|index| screen(&program, &moved(index)).0), [Status::Ok, Status::Unfamiliar]);
    assert_eq!(screen(&program, &moved(0).map(|value| value * 1e30)).0, Status::Unfamiliar);
}

#[test]
fn a_calibration_is_the_same_in_a_plan_and_in_a_model_file() {
    let (calibration, window) = (calibration(), cloud(4.0, 1, &mut fastrand::Rng::with_seed(3)));
    let compiled = |model: &[u8]| compile(model, &Options::default()).unwrap();
    let (_, novelty) = screen(&calibration.apply(compiled(&model(DESCRIPTION))).unwrap(), &window);

    let earlier = calibration.clone().with_tolerance(9.0).unwrap().store(&model(DESCRIPTION)).unwrap();
    assert_eq!(screen(&compiled(&calibration.store(&earlier).unwrap()), &window).1, novelty);
    let tolerant = calibration.store(&model(&format!("{DESCRIPTION}screening.tolerance = 2"))).unwrap();
    assert_eq!(screen(&compiled(&tolerant), &window).1, novelty / 2.0);
}

#[test]
fn embeddings_that_cannot_be_learnt_from_are_refused_with_the_reason() {
    for (embeddings, reason) in [
        (vec![1.0; 4 * WIDTH], "only 4 windows"),
        (vec![1.0; 9 * WIDTH], "too much alike"),
        (vec![1.0; 9 * WIDTH + 1], "expected 20 values"),
        (vec![f32::NAN; 9 * WIDTH], "NaN"),
    ] {
        let error = Calibration::learn(WIDTH, &[Known { embeddings, ..Known::default() }]).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
    let baseline = BaselineLearner::new(8_000, None).unwrap();
    assert!(Calibration::width(baseline.plan().program()).unwrap_err().to_string().contains("baseline"));
}

#[test]
fn loading_refuses_a_baseline_that_does_not_fit_its_plan() {
    let learner = BaselineLearner::new(8_000, None).unwrap();
    let embeddings = cloud(0.0, 64, &mut fastrand::Rng::with_seed(4));
    let program = learner.learn(&[Known { embeddings, ..Known::default() }]).unwrap();
    let Screening::Baseline(sound) = &program.screening else { panic!("expected a baseline") };
    for damage in 0..9 {
        let (mut program, mut baseline) = (program.clone(), sound.clone());
        match damage {
            0 => baseline.region.whitening.len -= 1,
            1 => baseline.region.centres = Constant::default(),
            2 => baseline.region.centres.offset = usize::MAX,
            3 => baseline.bands = baseline.bands.repeat(3),
            4 => baseline.bands[0].tolerance_db = 0.0,
            5 => baseline.bands[0].high_hz = 0.0,
            6 => program.labels = Default::default(),
            7 => baseline.region.whitening.element = corehum_engine::format::Element::F16,
            _ => program.outputs.retain(|output| output.name != EMBEDDING),
        }
        program.screening = Screening::Baseline(baseline);
        assert!(Plan::from_program(program, Isa::PORTABLE).is_err(), "damage {damage}");
    }
}

#[test]
fn a_baseline_takes_every_recorded_load_as_normal_at_any_rate_and_scale() {
    for (rate, scale) in [(100, 1e-9), (8_000, 1.0), (48_000, 1e6)] {
        let learner = BaselineLearner::new(rate, None).unwrap();
        let (length, mut random) = (learner.plan().window().unwrap(), fastrand::Rng::with_seed(5));
        let mut noise = |load: f32| (0..length).map(|_| scale * load * (random.f32() - 0.5)).collect::<Vec<_>>();
        let mut session = Session::new(learner.plan());
        let known = [1.0, 2.0].map(|load| {
            let windows = (0..10).flat_map(|_| embedding(&session.diagnose(&noise(load)).unwrap()).unwrap().to_vec());
            Known { embeddings: windows.collect(), ..Known::default() }
        });
        let mut session = Session::new(&Plan::from_program(learner.learn(&known).unwrap(), Isa::best()).unwrap());
        for (load, label) in [(1.0, "normal"), (2.0, "normal"), (100.0, "abnormal")] {
            let diagnosis = session.diagnose(&noise(load)).unwrap();
            assert_eq!((diagnosis.label(), diagnosis.score().unwrap() > 1.0), (Some(label), load > 2.0), "{rate} Hz");
            assert!(load < 3.0 || diagnosis.moved_bands().all(|band| (band.change_db - 34.0).abs() < 4.0));
        }
    }
}
