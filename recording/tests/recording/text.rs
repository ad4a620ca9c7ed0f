use crate::{assert_noted, assert_refused, counts, read, scaled};

pub const ROWS: usize = 3_000;

pub fn signal(length: usize) -> Vec<f32> {
    scaled(&counts(length), 1.0 / 64.0)
}

/// A table at 8 kHz, each of whose lines `row` makes from its index, time and value.
pub fn table(header: &str, length: usize, row: impl Fn(usize, f64, f32) -> String) -> String {
    let rows = signal(length).into_iter().enumerate().map(|(n, value)| row(n, n as f64 / 8_000.0, value) + "\n");
    header.to_owned() + &rows.collect::<String>()
}

pub fn clean() -> String {
    table("time (s),accel (g)\n", ROWS, |_, t, x| format!("{t},{x}"))
}

fn without_line(text: &str, number: usize) -> String {
    text.split_inclusive('\n').enumerate().filter(|(index, _)| index + 1 != number).map(|(_, line)| line).collect()
}

#[track_caller]
pub fn assert_clean(bytes: impl Into<Vec<u8>>, channel: &str, rate: f64) {
    let file = read(bytes, channel, rate).unwrap();
    assert_eq!((file.info.rate, file.samples.len(), &*file.notes), (8_000.0, ROWS, ""));
    assert_eq!(file.samples, signal(ROWS));
}

#[test]
fn separators_and_line_ends_do_not_matter() {
    for separator in [",", ";", "\t", "|", " ", "    ", ", ", " ; ", ",\t"] {
        assert_clean(clean().replace(',', separator), "accel", 0.0);
    }
    for line_end in ["\r\n", "\r", ",\n", ",,,\r\n", "\n\n", "\r\r\n", "\n,\n", " \n"] {
        assert_clean(clean().replace('\n', line_end), "", 0.0);
    }
    assert_clean(clean().trim_end(), "", 0.0);
}

#[test]
fn lines_are_counted_alike_whether_they_are_plain_quoted_or_long() {
    let remark = |n: usize| [String::new(), "\"a, b\"".into(), "c".repeat(1_000 + n % 40)][n % 3].clone();
    let text = table("t_s,x,remark\n", ROWS, |n, t, x| format!("{t},{x},{}", remark(n)));
    for line_end in ["\n", "\r\n", "\r"] {
        assert_clean(text.replace('\n', line_end), "", 0.0);
        for line in 2_000..2_003 {
            let lost = read(without_line(&text, line).replace('\n', line_end), "", 0.0);
            assert_noted(lost, &format!("line {line}: 1 sample was lost"));
        }
    }
}

#[test]
fn decimal_commas_give_the_same_numbers() {
    for separator in [";", "\t", " "] {
        assert_clean(clean().replace(',', separator).replace('.', ","), "", 0.0);
    }
    assert_clean(table("time (s),accel\n", ROWS, |_, t, x| format!("\"{t}\",\"{x}\"").replace('.', ",")), "", 0.0);
    let late =
        table("t_s;x\n", 30_000, |n, t, _| format!("{t};{}", if n < 29_999 { 0.0 } else { 1.125 }).replace('.', ","));
    assert_eq!(read(late, "", 0.0).unwrap().samples.last(), Some(&1.125));
    for header in ["", "accel\n", "Acceleration, g\n"] {
        assert_clean(table(header, ROWS, |_, _, x| x.to_string().replace('.', ",")), "", 8_000.0);
    }
}

#[test]
fn byte_order_marks_and_legacy_bytes_do_not_matter() {
    let marked = format!("\u{feff}{}", clean());
    assert_clean(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), "accel", 0.0);
    assert_clean(marked, "accel", 0.0);
    assert_clean([b"Pr\xfcfstand\n", clean().as_bytes()].concat(), "", 0.0);
}

#[test]
fn titles_units_comments_and_repeated_headings_are_passed_over() {
    for title in [
        "Transformer 3\n",
        "sep=,\n",
        "Site,North\nLoad,40\n\n",
        "# exported 2024-05-01, 12:00\n",
        "2024\n",
        "Date,Gain\n20240501,2\n",
    ] {
        assert_clean(title.to_owned() + &clean(), "accel", 0.0);
    }
    assert_clean(table("Time,Accel\ns,m/s²\n", ROWS, |_, t, x| format!("{t},{x}")), "Accel", 0.0);
    assert_clean(clean().replace("\n0.25,", "\n# gain checked\ntime (s),accel (g)\n0.25,"), "", 0.0);
    for between in ["Range,10\n", "-,-\n", "--------,-----\n"] {
        assert_clean(clean().replace("(g)\n", &format!("(g)\n{between}")), "accel", 0.0);
    }
    assert_clean(table("x\tid\twhen\n", ROWS, |_, t, x| format!("{x}\tA1\t2024-05-01 12:00:{t:09.6}")), "", 0.0);
    let settings = |n: usize| *["Record Length,3000", "Source,CH1"].get(n).unwrap_or(&",");
    assert_clean(table("", ROWS, |n, t, x| format!("{},,{t},{x},", settings(n))), "", 8_000.0);
    assert_clean(table("id,note,x\n", ROWS, |n, _, x| format!("{n},\"a,\nb\",{x}")), "", 8_000.0);
}

#[test]
fn the_rate_comes_from_a_time_column_in_its_stated_unit() {
    for (heading, per_second) in
        [("Time [ms]", 1e3), ("t_us", 1e6), ("Zeit/µs", 1e6), ("seconds", 1.0), ("TimeMs", 1e3)]
    {
        assert_clean(table(&format!("x,{heading}\n"), ROWS, |_, t, x| format!("{x},{}", t * per_second)), "", 0.0);
    }
    assert_clean(table("time_s,x\n", ROWS, |_, t, x| format!("{:.6},{x}", t + 1.7e9)), "", 0.0);
    assert_clean(table("time_s,x\n", ROWS, |_, t, x| format!("{t:.3},{x}")), "", 0.0);
    let over_midnight = |_, t: f64, x| match t < 0.1 {
        true => format!("2024-05-01T23:59:{:09.6}Z,{x}", 59.9 + t),
        false => format!("2024-05-02T00:00:{:09.6}Z,{x}", t - 0.1),
    };
    assert_clean(table("when,x\n", ROWS, over_midnight), "", 0.0);
    for rate in [25_600.0, 44_100.0, 51_200.0] {
        let rounded = table("time (s),x\n", 80_000, |n, _, x| format!("{:.5e},{x}", n as f64 / rate));
        assert_eq!(read(rounded, "", 0.0).unwrap().info.rate, rate);
    }
}

#[test]
fn the_rate_comes_from_the_header() {
    for line in
        ["Sample rate: 8 kHz", "\"Sampling Frequency (Hz)=\",8000,", "# fs=8000Hz", "sample_rate;8,000", "dt = 125 us"]
    {
        assert_clean(table(&format!("{line}\naccel\n"), ROWS, |_, _, x| x.to_string()), "", 0.0);
    }
    let rigol = "X,CH1,Start,Increment,\nSequence,Volt,-3.0e-07,1.250000e-04\n";
    assert_clean(table(rigol, ROWS, |n, _, x| format!("{n},{x:e},")), "CH1", 0.0);
}

#[test]
fn the_rate_is_never_guessed() {
    assert_refused(read(table("x\n", ROWS, |_, _, x| x.to_string()), "", 0.0), "--rate");
    let unitless = clean().replace(" (s)", "");
    assert_refused(read(&*unitless, "", 0.0), "--rate 8000 if it is in seconds");
    assert_clean(unitless, "", 8_000.0);
    assert_refused(read([b"time (\xb5s)", &clean().as_bytes()[8..]].concat(), "", 0.0), "does not state its unit");
    assert_refused(read(clean(), "", 12_000.0), "--rate gives a rate of 12000 Hz, but the time column gives 8000 Hz");
    assert_refused(read(clean(), "", -1.0), "positive");
}

#[test]
fn times_and_indices_are_never_the_signal() {
    assert_clean(table("", ROWS, |n, t, x| format!("{n},{t},{x}")), "", 8_000.0);
    assert_clean(table(",0\n", ROWS, |n, _, x| format!("{n},{x}")), "", 8_000.0);
    assert_clean(table("packet,time_signal\n", ROWS, |n, _, x| format!("{},{x}", n % 256)), "", 8_000.0);
    assert_refused(read(clean(), "1", 0.0), "column 1 \"time (s)\" is a time or an index, not a signal");
    assert_refused(read(table("", ROWS, |n, _, _| n.to_string()), "", 8_000.0), "only times, indices or text");
    assert_refused(read(clean(), "acel", 0.0), "no column \"acel\"; the signals are column 2 \"accel (g)\"");
    assert_refused(read(table("a,a\n", ROWS, |_, _, x| format!("{x},{x}")), "a", 8_000.0), "choose by number");
}

#[test]
fn a_gap_is_named_by_its_line() {
    for line_end in ["\n", "\r\n", "\r"] {
        assert_noted(
            read(without_line(&clean(), 1_000).replace('\n', line_end), "", 0.0),
            "line 1000: 1 sample was lost",
        );
    }
    let indexed = table("n,x\n", 100_000, |n, _, x| format!("{n},{x}"));
    assert_noted(read(without_line(&indexed, 90_000), "", 8_000.0), "line 90000: 1 sample was lost");
    let paused = table("t_s,x\n", ROWS, |n, t, x| format!("{},{x}", if n < 500 { t } else { t + 600.0 }));
    assert_noted(read(paused, "", 0.0), "line 502: there is a gap");
    assert_refused(read(clean() + &without_line(&clean(), 1), "", 0.0), "line 3002: the rows are not evenly spaced");
    let slowing = table("t_s,x\n", ROWS, |_, t, x| format!("{:.6},{x}", t.max(1.3 * t - 0.06)));
    assert_refused(read(slowing, "", 0.0), "spacing");
    assert_refused(read(table("t_s,x\n", ROWS, |_, t, x| format!("{},{x}", -t)), "", 0.0), "backwards");
}

#[test]
fn a_bad_cell_is_named_by_its_line() {
    let with = |cell: &str, at| {
        table("t_s,x\n", ROWS, |n, t, x| if n == at { format!("{t},{cell}") } else { format!("{t},{x}") })
    };
    assert_refused(read(with("", 0), "", 0.0), "line 2: column 2 \"x\" is empty");
    assert_refused(read(with("", 700), "", 0.0), "line 702: column 2 \"x\" is empty");
    assert_refused(read(with("#DIV/0!", 5), "", 0.0), "line 7: \"#DIV/0!\" in column 2 \"x\" is not a number");
    assert_refused(read(with("0,5", 700), "", 0.0), "line 702: the row has 3 cells");
    let pandas = table("x\n", ROWS, |n, _, x| if n == 700 { "\"\"".into() } else { x.to_string() });
    assert_refused(read(pandas, "", 8_000.0), "line 702: column 1 \"x\" is empty");

    assert_refused(read(with("#DIV/0!", 0), "", 0.0), "line 2: \"#DIV/0!\"");
    assert_refused(read(with("about 3", 0), "", 0.0), "line 2: \"about 3\"");
    assert_refused(read("x\nn/a\n0.5\n0.1\n0.7\n", "", 8_000.0), "line 2: \"n/a\"");

    let file = read([clean().as_bytes(), &[0; 300_000]].concat(), "", 0.0).unwrap();
    assert!(file.samples == signal(ROWS) && file.notes.starts_with("line 3002"), "{}", file.notes);
    let file = read(table("a,b\n", ROWS, |_, _, x| format!("{x},{x}")) + "Mean,0.1\n", "b", 8_000.0).unwrap();
    assert!(file.samples == signal(ROWS) && file.notes.starts_with("line 3002"), "{}", file.notes);
    let labelled = table("id,x\n", ROWS, |n, _, x| if n == 9 { "A,ERR".into() } else { format!("A,{x}") });
    assert_refused(read(labelled, "", 8_000.0), "line 11: \"ERR\"");
    let file = read(with("NaN", 700), "", 0.0).unwrap();
    assert!(file.samples[700].is_nan() && file.notes.starts_with("line 702 holds NaN"), "{}", file.notes);
    let file = read(clean() + "0.375,", "", 0.0).unwrap();
    assert!(file.samples == signal(ROWS) && file.notes.starts_with("line 3002"), "{}", file.notes);
}

#[test]
fn a_bad_first_value_is_not_taken_for_a_heading() {
    let values = table("", ROWS, |_, _, x| x.to_string());
    for cell in ["about 0.1", "about 3", "ca. -0.1", "~0.1", "0.1 g", "(0.1)", "０．１", "n/a", "#DIV/0!"] {
        let refusal = |line| format!("line {line}: {cell:?} in column 1");
        assert_refused(read(format!("{cell}\n{values}"), "", 8_000.0), &refusal(1));
        assert_refused(read(format!("accel\n{cell}\n{cell}\n{values}"), "accel", 8_000.0), &refusal(2));
        let pairs = table(&format!("{cell},0.5\n"), ROWS, |_, _, x| format!("{x},{x}"));
        assert_refused(read(pairs, "", 8_000.0), &refusal(1));
    }
    for heading in ["CH1", "Channel 1", "Logger v2.1", "gain=2.5", "8.0 kHz", "2024-05-01", "m/s²", "Run at 0.8 pu"] {
        assert_clean(format!("{heading}\n{values}"), "", 8_000.0);
    }
    assert_clean(table("0.5 m,1.5 m\n", ROWS, |_, _, x| format!("0,{x}")), "1.5 m", 8_000.0);
}

#[test]
fn ambiguous_commas_are_refused() {
    let pairs = table("", ROWS, |n, _, x| format!("{},{}", x.abs() as u32 + 1, n * n % 900 + 100));
    assert_refused(read(&*pairs, "", 8_000.0), "two integers or one number");
    assert_eq!(read("a,b\n".to_owned() + &pairs, "b", 8_000.0).unwrap().samples[..2], [100.0, 101.0]);
    assert_refused(read(clean().replace('.', ","), "", 0.0), "both separators and decimal marks");
    let grouped = table("n;x\n", ROWS, |n, _, _| format!("{n};{}", ["987", "1,234", "1,001"][n % 3]));
    assert_refused(read(grouped, "", 8_000.0), "line 3: \"1,234\"");
    assert_eq!(read("x;y\n1.234,5;1\n\u{2212}0,5;2\n7;0\n", "", 8_000.0).unwrap().samples, [1_234.5, -0.5, 7.0]);
}

#[test]
fn prose_and_rows_of_samples_are_refused() {
    assert_refused(read("Recorded in 2024 on\ntransformer 3.\n", "", 8_000.0), "no table of numbers");
    assert_refused(read("0.5,".repeat(5_000), "", 8_000.0), "one to a line");
}

/// A LabVIEW file with a segment of 1,000 rows at each of `starts`, in seconds past noon.
pub fn lvm(starts: [f64; 3], with_times: bool) -> String {
    let mut text = "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\n***End_of_Header***\t\n".to_owned();
    for (start, values) in starts.iter().zip(signal(ROWS).chunks(1_000)) {
        text += &format!(
            "\t\nChannels\t1\t\nSamples\t1000\t\nTime\t12:00:{start:06.3}\t\nX_Dimension\tTime\t\nX0\t0.0E+0\t\n"
        );
        text += "Delta_X\t0.000125\t\n***End_of_Header***\t\t\nX_Value\tAccel\tComment\n";
        for (n, value) in values.iter().enumerate() {
            let time = if with_times { format!("{:.6}", n as f64 / 8_000.0) } else { String::new() };
            text += &format!("{time}\t{value}\n");
        }
    }
    text.replace('.', ",")
}

#[test]
fn labview_segments_join_unless_there_is_a_gap() {
    for with_times in [false, true] {
        assert_clean(lvm([0.0, 0.125, 0.25], with_times), "Accel", 0.0);
        assert_noted(read(lvm([0.0, 0.125, 5.0], with_times), "", 0.0), "line 2024: there is a gap");
    }
    assert_refused(read(lvm([0.0; 3], false).replace("\tTime\t", "\tFrequency\t"), "", 0.0), "not against time");
}

/// A table whose clock passes midnight at its 801st row, with these texts round the time of day before and after.
fn overnight(headings: &str, before: [&str; 2], after: [&str; 2]) -> String {
    table(headings, ROWS, |n, t, x| match n < 800 {
        true => format!("{}23:59:{:09.6}{},{x}", before[0], 59.9 + t, before[1]),
        false => format!("{}00:00:{:09.6}{},{x}", after[0], t - 0.1, after[1]),
    })
}

#[test]
fn a_clock_runs_on_into_the_next_day_but_no_other() {
    for (first, next, later) in [
        ("2024-02-28", "2024-02-29", "2024-03-01"),
        ("2023-02-28", "2023-03-01", "2024-03-01"),
        ("2024/12/31", "2025/01/01", "2025/01/02"),
        ("31.05.2024", "01.06.2024", "02.06.2024"),
        ("05/01/2024", "05/02/2024", "05/03/2024"),
        ("01/05/2024", "02/05/2024", "03/05/2024"),
        ("5/31/24", "6/1/24", "6/2/24"),
        ("30-Apr-2024", "01-May-2024", "01-Jun-2024"),
        ("30 April 2024", "1 May 2024", "2 May 2024"),
        ("Apr 30 2024", "May 1 2024", "Jun 1 2024"),
        ("Tue Dec 31st 2024", "Wed Jan 1st 2025", "Thu Jan 2nd 2025"),
        ("28. Februar 2023", "1. März 2023", "2. März 2023"),
    ] {
        for (headings, separator) in [("when,x\n", " "), ("date,time,x\n", ",")] {
            let to = |date: &str| {
                overnight(headings, [&(first.to_owned() + separator), ""], [&(date.to_owned() + separator), ""])
            };
            assert_clean(to(next), "", 0.0);
            assert_noted(read(to(later), "", 0.0), "line 802: there is a gap");
            assert_refused(read(to(first), "", 0.0), "line 802: the rows are not evenly spaced");
        }
    }
    assert_clean(overnight("when,x\n", ["", ""], ["", ""]), "", 0.0);
    assert_clean(overnight("when,x\n", ["31-Mai-2024 ", ""], ["01-Juni-2024 ", ""]), "", 0.0);
}

#[test]
fn a_gap_of_whole_days_is_a_gap() {
    for [first, later] in [["2024-05-01", "2024-05-02"], ["20240501", "20240508"], ["1.Mai.24", "2.Mai.24"]] {
        let text =
            table("when,x\n", ROWS, |n, t, x| format!("{}T12:00:{t:09.6},{x}", if n < 800 { first } else { later }));
        assert_noted(read(text, "", 0.0), "line 802: there is a gap");
    }
}

#[test]
fn a_change_of_utc_offset_counts() {
    for [winter, summer] in [["-01:00", "+00:00"], ["-0100", "Z"], ["+01", "+02"]] {
        let text = table("when,x\n", ROWS, |n, t, x| match n < 800 {
            true => format!("2024-03-31T01:59:{:09.6}{winter},{x}", 59.9 + t),
            false => format!("2024-03-31T03:00:{:09.6}{summer},{x}", t - 0.1),
        });
        assert_clean(text, "", 0.0);
        let text = overnight("when,x\n", ["2024-10-26T", summer], ["2024-10-27T", winter]);
        assert_noted(read(text, "", 0.0), "line 802: there is a gap");
    }
}

#[test]
fn labview_segments_must_follow_on_in_their_dates_too() {
    let dated = |last: &str| {
        lvm([0.0, 0.125, 0.25], false)
            .replace("Time\t12:00:00,000", "Date\t2024/05/31\t\nTime\t23:59:59.750")
            .replace("Time\t12:00:00,125", "Date\t2024/05/31\t\nTime\t23:59:59.875")
            .replace("Time\t12:00:00,250", &format!("Date\t{last}\t\nTime\t00:00:00.000"))
    };
    assert_clean(dated("2024/06/01"), "Accel", 0.0);
    assert_noted(read(dated("2024/06/02"), "", 0.0), "there is a gap");
}
