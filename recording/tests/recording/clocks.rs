//! Clocks that jitter, lose samples and pause.

use std::io::Cursor;

use corehum_recording::{ReadOptions, Recording, Windowing};

use crate::{
    assert_noted, assert_refused, contents, options, read,
    text::{ROWS, assert_clean, signal, table},
};

/// A table whose row `n` is stamped `stamp(n)` sample intervals after the start.
fn stamped(length: usize, mut stamp: impl FnMut(f64) -> f64) -> String {
    let stamps: Vec<f64> = (0..length).map(|n| stamp(n as f64) / 8_000.0).collect();
    table("time (s),x\n", length, |n, _, x| format!("{:.8},{x}", stamps[n]))
}

fn open(text: &str, options: &ReadOptions) -> Recording {
    Recording::from_reader(Cursor::new(text.to_owned()), options).unwrap()
}

/// The rows that follow a gap, and how many were lost before each.
fn gaps(text: &str) -> Vec<(usize, f64)> {
    let (mut recording, mut samples, mut gaps) = (open(text, &options("", 0.0)), Vec::new(), Vec::new());
    assert_eq!(recording.info().rate, 8_000.0);
    while let count @ 1.. = recording.read(&mut samples).unwrap() {
        gaps.extend(recording.gap().map(|seconds| (samples.len() - count, (seconds * 8_000.0).round())));
    }
    assert!(samples == signal(text.lines().count() - 1));
    gaps
}

#[test]
fn late_early_and_wild_stamps_lose_nothing() {
    for error in [0.55, -0.55, 0.9, 1.4, -3.0, 1e6] {
        assert_clean(stamped(ROWS, |n| if n == 900.0 { n + error } else { n }), "", 0.0);
    }
    assert_clean(stamped(ROWS, |n| if n < 900.0 { n } else { n + 0.55 }), "", 0.0);
    // The logger stalls for 200 samples, and then stamps them all as it catches up.
    assert_clean(stamped(ROWS, |n| if n < 900.0 { n } else { n.max(1_100.0 + (n - 900.0) / 50.0) }), "", 0.0);
    let mut random = fastrand::Rng::with_seed(1);
    for jitter in [0.1, 0.4, 1.0, 2.5] {
        assert_clean(stamped(ROWS, |n| n + jitter * random.f64()), "", 0.0);
    }
}

#[test]
fn lost_samples_are_found_among_jitter_wherever_they_are() {
    let mut random = fastrand::Rng::with_seed(2);
    // The rows lie at the ends of the table, of the lookahead and of a chunk.
    let lost = [(1, 3.0), (900, 2.0), (905, 2.0), (20_000, 40_000.0), (65_530, 2.0), (81_920, 2.0), (89_999, 7.0)];
    let before = |n: f64| lost.iter().filter(|(row, _)| *row as f64 <= n).map(|(_, lost)| lost).sum::<f64>();
    let text = stamped(90_000, |n| n + before(n) + 0.2 * random.f64());
    assert_eq!(gaps(&text), lost);
}

#[test]
fn a_single_lost_or_repeated_sample_is_noted_and_is_no_gap() {
    let mut random = fastrand::Rng::with_seed(3);
    for (shift, note) in [(1.0, "line 902: 1 sample was lost"), (-1.0, "line 902: 1 time is repeated")] {
        let text = stamped(ROWS, |n| n + 0.1 * random.f64() + if n < 900.0 { 0.0 } else { shift });
        assert_eq!(gaps(&text), []);
        assert_eq!(read(text, "", 0.0).unwrap().notes, note);
    }
}

#[test]
fn no_window_spans_a_gap_and_later_ones_keep_their_time() {
    let text = stamped(ROWS, |n| {
        n + if n < 1_200.0 {
            0.0
        } else if n < 1_300.0 {
            800.0
        } else {
            6_700.0
        }
    });
    let windows = |length| open(&text, &options("", 0.0)).windows(&Windowing::new(8_000.0, length, 4_000.0)).unwrap();
    let found: Vec<_> = windows(1_000).map(Result::unwrap).collect();
    let starts: Vec<_> = found.iter().map(|window| (window.start() * 8_000.0).round()).collect();
    assert_eq!(starts, [0.0, 200.0, 8_000.0, 8_700.0]);
    for (window, row) in found.iter().zip([0, 200, 1_300, 2_000]) {
        assert_eq!(window.samples(), &signal(ROWS)[row..row + 1_000]);
    }
    assert_refused(windows(2_000).next().unwrap(), "no stretch between the gaps");
}

#[test]
fn stamps_that_cannot_be_trusted_need_the_users_word() {
    let on_arrival = stamped(ROWS, |n| (n / 20.0).floor() * 20.0);
    assert_refused(read(&*on_arrival, "", 0.0), "--ignore-times");
    assert_clean(on_arrival, "", 8_000.0);

    let in_bursts = stamped(ROWS, |n| n + (n / 10.0).floor() * 5.0);
    assert_refused(read(&*in_bursts, "", 8_000.0), "--ignore-times");
    let file = contents(open(&in_bursts, &ReadOptions { ignore_times: true, ..options("", 8_000.0) })).unwrap();
    assert!(file.samples == signal(ROWS) && file.notes.is_empty());
}

#[test]
fn a_rate_that_no_unit_of_time_explains_is_refused() {
    for (heading, per_second) in [("#time,x\n", 1.0), ("timestamp,x\n", 1e6), ("t,x\n", 1e3), ("", 1.0)] {
        let text = table(heading, ROWS, |_, t, x| format!("{:.6},{x}", (500.0 + t) * per_second));
        assert_refused(read(&*text, "", 8_300.0), "(--rate 8000 if it is in");
        assert_clean(text, "", 8_000.0);
    }
    assert_refused(read(table("t_s,x\n", ROWS, |_, t, x| format!("{t:.2},{x}")), "", 16_000.0), "16000 Hz, but");
    assert_clean(table("n,x\n", ROWS, |n, _, x| format!("{},{x}", 4 * n)), "", 8_000.0);
}

#[test]
fn a_clock_in_columns_is_never_the_signal() {
    let text = |lost: usize| {
        table("", ROWS, |n, _, x| {
            let micros = 59_900_000 + 125 * (n + if n < 2_000 { 0 } else { lost });
            let seconds = micros / 1_000_000;
            format!("9,{},{},{:.5e},{x}", 5 + seconds / 60, seconds % 60, (micros % 1_000_000) as f64)
        })
    };
    assert_clean(text(0), "", 8_000.0);
    assert_refused(read(text(0), "", 0.0), "--rate 8000 if it is in microseconds");
    assert_noted(read(text(9), "", 8_000.0), "line 2001: there is a gap: 9 samples");
    assert_clean(table("id,load,x\n", ROWS, |n, _, x| format!("7,{},{x}", 40 + n / 500 % 2)), "", 8_000.0);
    assert_eq!(
        read(table("dead,x\n", ROWS, |_, _, x| format!("0,{x}")), "dead", 8_000.0).unwrap().samples,
        [0.0; ROWS]
    );
}

#[test]
fn stamps_without_a_heading_are_no_signal_though_some_go_back() {
    let row = |n: usize, t: f64, x| format!("{:.6},{x}", if n % 500 == 7 { t - 2e-4 } else { t });
    assert_clean(table("", ROWS, row), "", 8_000.0);
}

#[test]
fn dates_may_name_their_month() {
    for form in [
        "\"May 1, 2024 12:00:{}\"",
        "\"Wednesday, May 1, 2024 at 12:00:{} pm\"",
        "Wed May  1 12:00:{} 2024",
        "Wed May 01 2024 12:00:{} GMT+0200",
        "1 May 2024 12:00:{} CEST",
        "May-01-2024 12:00:{}",
        "May  1 12:00:{}",
    ] {
        let when = |t: f64| form.replace("{}", &format!("{t:09.6}"));
        assert_clean(table("when,x\n", ROWS, |_, t, x| format!("{},{x}", when(t))), "", 0.0);
        assert_clean(table(&format!("{}\n", when(0.0)), ROWS, |_, _, x| x.to_string()), "", 8_000.0);
    }
}
