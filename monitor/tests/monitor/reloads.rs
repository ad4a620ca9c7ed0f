//! Other plans and settings, taken up while the signal goes on.

use corehum_monitor::record::Event;
use corehum_monitor::{Setup, log};

use crate::{Heard, PLAN, baseline, card, faulty, healthy, hum, listen, settings, setup, watch_with};

/// Forty faulty windows, with a reload after the twelfth.
fn reload(first: Setup, second: Setup) -> Heard {
    let mut second = Some(second);
    let mut reload = |heard: &Heard| second.take_if(|_| heard.windows.len() == 12);
    let (heard, outcome) = watch_with(first, [card(faulty(40))], &|heard| heard.windows.len() == 40, &mut reload);
    outcome.map(|()| heard).unwrap()
}

#[test]
fn a_new_plan_takes_over_the_alarm_and_says_why_it_ends() {
    let settings = settings("", ".".as_ref());
    let heard = reload(setup(&PLAN, &settings), setup(&baseline(&hum(40, 0.05, 1)), &settings));
    let clear = heard.records.iter().find_map(|record| match &record.event {
        Event::Clear(clear) => Some((clear.reason.is_some(), clear.seconds, record.position)),
        _ => None,
    });
    assert!(matches!(clear, Some((true, seconds, position)) if (position - seconds - 10.0).abs() < 1e-3), "{clear:?}");
    assert_eq!([11, 12].map(|window| heard.windows[window].2.as_deref()), [Some("abnormal"), Some("normal")]);
}

#[test]
fn the_journal_moves_with_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["log.file = 'old'", "log.file = 'new'"].map(|text| setup(&PLAN, &settings(text, folder.path())));
    assert_eq!(reload(old.clone(), new.clone()).changes(), ["+abnormal 10"]);
    let mut logged = Vec::new();
    log::read(&folder.path().join("new"), |record| logged.push(record.event)).unwrap();
    assert!(matches!(logged[..], [Event::Continue(_), Event::Reload(_), .., Event::Stop { .. }]), "{logged:?}");
    assert_eq!(listen(healthy(1), new).0.changes(), ["=abnormal"]);
    assert!(listen(healthy(1), old).0.changes().is_empty());
}

#[test]
fn nothing_of_a_bad_setup_is_taken_up() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("notes"), "no log").unwrap();
    let other = baseline(&hum(40, 0.05, 1));
    for (mistake, words) in [
        ("alarms.critical = ['typo']", "typo"),
        ("log.file = 'notes'", "not a corehum log"),
        ("mqtt.broker = 'nowhere'", "expected mqtts://"),
        ("input.file = 'notes'", "only a restart"),
    ] {
        let heard =
            reload(setup(&PLAN, &settings("", folder.path())), setup(&other, &settings(mistake, folder.path())));
        assert!(heard.has_notice("the old plan and settings stay") && heard.has_notice(words), "{mistake}");
        assert_eq!(heard.changes(), ["+abnormal 10"]);
        assert!(heard.windows.iter().map(|window| window.0).eq((0..40).map(f64::from)));
    }
}
