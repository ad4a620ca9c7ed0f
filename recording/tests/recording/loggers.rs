//! Layouts of real loggers that are easy to misread.

use crate::{
    assert_noted, assert_refused,
    audio::wav,
    counts, read, scaled,
    text::{ROWS, assert_clean, lvm, table},
};

#[test]
fn spare_bits_of_a_wav_sample_may_be_at_either_end() {
    let samples = |bytes: usize, bits: u16, shift: u32, silence: usize| {
        let values = [vec![0.0; silence], counts(600)].concat();
        let data: Vec<u8> =
            values.iter().flat_map(|x| ((*x as i32) << shift).to_le_bytes()[..bytes].to_vec()).collect();
        read(wav(1, bytes as u16, bits, data.len() as u32, &data), "", 0.0).unwrap().samples.split_off(silence)
    };
    for (bytes, bits, shift, silence) in [(4, 24, 0, 0), (4, 24, 0, 9_000), (4, 24, 8, 0), (3, 20, 0, 0), (3, 20, 4, 0)]
    {
        assert_eq!(scaled(&samples(bytes, bits, shift, silence), 2f32.powi(i32::from(bits) - 1)), counts(600));
    }
}

#[test]
fn a_rounded_interval_gives_the_roundest_rate_that_prints_so() {
    let text = |interval: &str| lvm([0.0; 3], false).replace("0,000125", interval);
    for rate in [9_600.0, 12_000.0, 12_800.0, 16_000.0, 22_050.0, 25_600.0, 44_100.0, 48_000.0, 1_250.0, 62.5f64] {
        assert_eq!(read(text(&format!("{:.6}", rate.recip())), "", 0.0).unwrap().info.rate, rate);
    }
    assert_eq!(read(text("0.000300"), "", 0.0).unwrap().info.rate, 3_333.3);
    assert_noted(read(text("0.000020"), "", 0.0), "50000 Hz only to within 2.5%");
    assert_eq!(read(text("0.000020"), "", 51_200.0).unwrap().info.rate, 51_200.0);
    assert_refused(read(text("0.000104"), "", 10_000.0), "header gives 9600 Hz");
}

#[test]
fn headers_and_headings_give_the_rate_in_loggers_words() {
    for line in ["# Config: data_rate = 8000.0 Hz, filter = 488 Hz", "ODR: 8 kHz", "Rate: 8000 Hz"] {
        let text = table(&format!("{line}\ncount,a_x\n"), ROWS, |n, _, x| format!("{n},{x}"));
        assert_refused(read(&*text, "", 4_000.0), "header gives 8000 Hz");
        assert_clean(text, "", 0.0);
    }
    assert_clean(table("Data rate 115200\nShaft rate: 120 Hz\nx\n", ROWS, |_, _, x| x.to_string()), "", 8_000.0);
    let row = |n: usize, t: f64, x| format!("{},{t},{x}", 1_700_000_000_000_000_000 + 125_000 * n);
    assert_clean(table("time,seconds_elapsed,z\n", ROWS, row), "", 0.0);
}

#[test]
fn the_end_of_a_name_finds_it_when_nothing_else_matches() {
    let text = |headings: &str| table(headings, ROWS, |_, _, x| format!("{},{x}", -x));
    assert_clean(text("X105_FE_time,X105_DE_time\n"), "DE_time", 8_000.0);
    assert_clean(text("Acceleration y (m/s^2),Acceleration z (m/s^2)\n"), "z", 8_000.0);
    assert_clean(text("gyro z,z\n"), "z", 8_000.0);
    assert_refused(read(text("gyro z,accel z\n"), "z", 8_000.0), "more than one");
}

#[test]
fn text_that_is_not_one_signal_to_a_column_is_refused() {
    let tone = |n: usize| (n as f32 * 0.0785).sin();
    let line = |cells: &mut dyn Iterator<Item = f32>| cells.map(|x| format!(" {x:12.5e}")).collect::<String>();
    for width in [2, 5, 8] {
        let wrapped = table("", ROWS, |n, _, _| line(&mut (0..width).map(|k| tone(width * n + k))));
        assert_refused(read(wrapped, "", 8_000.0), &format!("{width} to a line"));
        let alike = table("", ROWS, |n, _, _| line(&mut (0..width).map(|k| tone(n) + 1e-3 * k as f32)));
        assert_eq!(read(alike, "", 8_000.0).unwrap().samples.len(), ROWS);
    }
    let in_turn = table("", ROWS, |n, t, x| format!("{t},S{},{x}", n % 3));
    assert_refused(read(in_turn, "3", 8_000.0), "several sensors in turn");
    let spectrum = table("Frequency (Hz),Amplitude\n", ROWS, |n, _, x| format!("{},{x}", 2 * n));
    assert_refused(read(spectrum, "", 8_000.0), "a spectrum");
}

#[test]
fn columns_of_noise_are_channels_only_if_something_tells_them_apart() {
    let noise = |headings: &str, second_level: f32| {
        let mut random = fastrand::Rng::with_seed(3);
        let mut row = || format!("{} {}\n", random.f32() - 0.5, second_level * (random.f32() - 0.5));
        headings.to_owned() + &(0..ROWS).map(|_| row()).collect::<String>()
    };
    assert_refused(read(noise("", 1.0), "", 8_000.0), "2 to a line");
    for (text, channel) in [(noise("", 1.0), "1"), (noise("x y\n", 1.0), ""), (noise("", 1.5), "")] {
        assert_eq!(read(text, channel, 8_000.0).unwrap().samples.len(), ROWS);
    }
}

#[test]
fn a_signal_with_text_around_its_numbers_does_not_give_way_to_its_neighbour() {
    for form in ["({}", "[{}", "{} g", "{}mV", "x:{}", "ax = {}"] {
        let text = table("", ROWS, |_, _, x| format!("{},{x}", form.replace("{}", &(-x).to_string())));
        assert_refused(read(&*text, "", 8_000.0), "in column 1 is not a plain number");
        assert_clean(text, "2", 8_000.0);
    }
    assert_clean(table("", ROWS, |n, _, x| format!("{}ms,{x}", n / 8)), "", 8_000.0);
}

#[test]
fn headings_may_leave_out_the_row_numbers() {
    assert_clean(table("     time_s     x\n", ROWS, |n, t, x| format!("{n:<5} {t:.6} {x}")), "x", 0.0);
    assert_clean(table("\"x\",\"y\"\n", ROWS, |n, _, x| format!("\"{}\",{x},{}", n + 1, -x)), "x", 8_000.0);
    assert_clean(table("sample,x\n", ROWS, |n, _, x| format!("{n},{x},{}", -x)), "x", 8_000.0);
}

#[test]
fn durations_from_pandas_and_exponents_from_fortran_are_read() {
    assert_clean(table(",x\n", ROWS, |_, t, x| format!("0 days 00:00:{t:09.6},{x}")), "", 0.0);
    assert_clean(table("t_s x\n", ROWS, |_, t, x| format!("{t:.6E} {x:.9E}").replace('E', "D")), "", 0.0);
}

#[test]
fn times_that_cannot_be_read_are_not_passed_over_in_silence() {
    let text = table("time,x\n", ROWS, |_, t, x| format!("0h00m{t}s,{x}"));
    let cause = "column 1 \"time\" holds no times in a form that is read";
    assert_refused(read(&*text, "", 0.0), cause);
    assert_noted(read(text, "", 8_000.0), cause);
}
