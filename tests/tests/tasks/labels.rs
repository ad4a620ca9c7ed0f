//! Several labels at once.

use corehum_compiler::{Options, Task};
use corehum_engine::{Session, Status};
use corehum_tests::model::{Model, assert_close};

use crate::{WINDOW, noise, on_samples, plan, product, refusal, try_plan};

const LABELS: &str = "labels = ['well', 'loose', 'discharge']\n";
const LINEAR: &str = "{ op = 'flatten' }, { name = 'score', op = 'linear' }";

fn model() -> Model {
    Model::new(1).tensor("score.weight", &[3, WINDOW], -1.0, 1.0).clone()
}

#[test]
fn each_label_holds_by_its_own_sigmoid_however_the_task_is_told() {
    let marks = "healthy = ['well']\nthresholds = { discharge = 0.2 }\n";
    let described = |task: &str, ending: &str| on_samples(&format!("{task}{LABELS}{marks}layers = [{LINEAR}{ending}]"));
    let plans = [
        plan(&model(), &described("", ", { op = 'sigmoid' }, { op = 'reshape', shape = [1, 3] }")),
        plan(&model(), &described("task = 'multi-label'\n", "")),
        try_plan(&model(), &described("", ""), Options { task: Some(Task::MultiLabel), ..Options::default() }).unwrap(),
    ];
    for plan in plans {
        assert_eq!(plan.task(), Some(Task::MultiLabel));
        let (mut session, mut seen) = (Session::new(&plan), std::collections::HashSet::new());
        for window in (0..200).map(|seed| noise(WINDOW, seed)) {
            let logits = product(&model(), "score.weight", &window);
            let expected: Vec<_> = logits.iter().map(|logit| 0.5 + 0.5 * f64::from(logit / 2.0).tanh()).collect();
            let holding: Vec<_> = (0..3).filter(|&class| expected[class] > [0.5, 0.5, 0.2][class]).collect();
            let faults = holding.iter().copied().filter(|&class| class > 0);
            let worst = faults.max_by(|&a, &b| logits[a].total_cmp(&logits[b]));

            let diagnosis = session.diagnose(&window).unwrap();
            assert_close(diagnosis.probabilities(), &expected, 1e-5, "the probabilities");
            assert_eq!((diagnosis.status(), Vec::from_iter(diagnosis.classes())), (Status::Ok, holding.clone()));
            assert_eq!(
                (diagnosis.class(), diagnosis.is_healthy()),
                (worst.or(holding.first().copied()), worst.is_none())
            );
            seen.insert(holding);
        }
        assert_eq!(seen.len(), 8);
        let dead = session.diagnose(&[0.0; WINDOW]).unwrap();
        assert_eq!((dead.status(), dead.labels().count(), dead.is_healthy()), (Status::Silent, 0, false));
    }
}

#[test]
fn a_final_softmax_is_not_taken_twice() {
    let probabilities = |ending: &str| {
        let plan = plan(&model(), &on_samples(&format!("{LABELS}layers = [{LINEAR}{ending}]")));
        assert_eq!(plan.task(), Some(Task::Classifier));
        Session::new(&plan).diagnose(&noise(WINDOW, 0)).unwrap().probabilities().to_vec()
    };
    assert_eq!(probabilities(", { op = 'softmax' }"), probabilities(""));
}

#[test]
fn one_labelled_logit_does_not_always_hold() {
    let model = Model::new(1).tensor("score.weight", &[1, WINDOW], -1.0, 1.0).clone();
    let plan = plan(&model, &on_samples(&format!("labels = ['fault']\nlayers = [{LINEAR}]")));
    for window in (0..10).map(|seed| noise(WINDOW, seed)) {
        let is_positive = product(&model, "score.weight", &window)[0] > 0.0;
        assert_eq!(Session::new(&plan).diagnose(&window).unwrap().label(), is_positive.then_some("fault"));
    }
}

#[test]
fn folders_name_sets_of_labels() {
    let described = |task: &str| on_samples(&format!("task = '{task}'\n{LABELS}layers = [{LINEAR}]"));
    let [many, one] =
        ["multi-label", "classifier"].map(|task| plan(&model(), &described(task)).program().labels.clone());
    for (name, classes) in [("none", &[][..]), ("loose", &[1]), ("loose+discharge", &[1, 2])] {
        assert_eq!((many.classes_of(name).as_deref(), many.name_of(classes).as_str()), (Some(classes), name));
    }
    assert_eq!(many.classes_of("discharge + loose"), Some(vec![1, 2]));
    assert_eq!([many.classes_of("loose+"), one.classes_of("well+loose"), one.classes_of("none")], [None, None, None]);
}

#[test]
fn a_wrong_task_or_threshold_is_refused() {
    for (keys, words) in [
        ("task = 'baseline'", "`classifier`, `multi-label` or `autoencoder`"),
        ("thresholds = { loose = 0.3 }", "`thresholds` are for the task `multi-label`"),
        ("task = 'multi-label'\nthresholds = { lose = 0.3 }", "`loose`"),
        ("task = 'multi-label'\nthresholds = { loose = 30 }", "between 0 and 1"),
        ("task = 'multi-label'\nthresholds = { loose = nan }", "between 0 and 1"),
    ] {
        let message = refusal(&model(), &on_samples(&format!("{keys}\n{LABELS}layers = [{LINEAR}]")));
        assert!(message.contains(words), "{keys}: {message}");
    }
}
