use corehum_recording::{Quantisation, Recording};

use crate::{assert_noted, assert_refused, contents, counts, fixture, fixture_path, options, read, scaled};

#[test]
fn numpy_arrays_in_any_layout_give_the_signal() {
    for (name, second) in [("vector.npy", ""), ("rows.npy", "3"), ("planes.npy", "2"), ("fortran.npy", "2")] {
        let file = contents(Recording::open(fixture_path(name), &options("", 8_000.0)).unwrap()).unwrap();
        assert_eq!(file.samples, counts(600), "{name}");
        if !second.is_empty() {
            assert_eq!(read(fixture(name), second, 8_000.0).unwrap().samples, scaled(&counts(600), -1.0), "{name}");
        }
        assert_refused(read(fixture(name), "", 0.0), "--rate");
    }
    let quantisation = read(fixture("vector.npy"), "", 8_000.0).unwrap().info.quantisation;
    assert_eq!(quantisation, Some(Quantisation { full_scale: 32_768.0, step: 1.0 }));
    assert_refused(read(fixture("rows.npy"), "1", 8_000.0), "a time or an index");
    assert_refused(read(fixture("complex.npy"), "", 8_000.0), "<c8");
}

#[test]
fn numpy_records_name_their_columns() {
    let file = read(fixture("records.npy"), "accel", 0.0).unwrap();
    assert_eq!((file.samples, file.info.rate), (counts(600), 8_000.0));
}

#[test]
fn a_numpy_file_cut_short_says_so() {
    let file = read(&fixture("vector.npy")[..128 + 201], "", 8_000.0).unwrap();
    assert_eq!((file.samples, &*file.notes), (counts(100), "the file was cut short: it holds 100 of 600 samples"));
}

#[test]
fn a_long_array_names_the_row_of_a_gap_and_of_a_nan() {
    let npy = |spoil: fn(&mut [f64; 2])| {
        let header = format!("{:117}\n", "{'descr': '<f8', 'fortran_order': False, 'shape': (98304, 2), }");
        let mut rows: Vec<_> = counts(98_304).into_iter().zip(0..).map(|(x, n)| [f64::from(n), x.into()]).collect();
        rows[90_000..].iter_mut().for_each(spoil);
        let data: Vec<u8> = rows.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
        [b"\x93NUMPY\x01\0\x76\0", header.as_bytes(), &data].concat()
    };
    let file = read(npy(|_| {}), "", 8_000.0).unwrap();
    assert!(file.samples == counts(98_304) && file.notes.is_empty(), "{}", file.notes);
    assert_noted(read(npy(|row| row[0] += 5.0), "", 8_000.0), "row 90001: there is a gap: 5 samples");
    assert!(read(npy(|row| row[1] = f64::NAN), "", 8_000.0).unwrap().notes.starts_with("row 90001 holds NaN"));
}

#[test]
fn matlab_gives_the_first_long_signal_at_the_rate_in_fs() {
    let file = read(fixture("variables.mat"), "", 0.0).unwrap();
    assert_eq!((file.samples, file.info.rate), (counts(600), 8_000.0));
    assert_eq!(file.info.channel, "column 3 \"X097_DE_time\"");
    assert_eq!(read(fixture("variables.mat"), "pair:2", 0.0).unwrap().samples, scaled(&counts(600), -1.0));
    assert_eq!(read(fixture("struct.mat"), "", 8_000.0).unwrap().samples, counts(4));
    assert_refused(read(fixture("variables.mat"), "t", 0.0), "a time or an index");
}

#[test]
fn damaged_matlab_files_are_refused() {
    assert_refused(read(&fixture("variables.mat")[..900], "", 0.0), "cut short");
    assert_refused(read([&b"MATLAB 7.3 MAT-file"[..], &[b' '; 200]].concat(), "", 0.0), "HDF5 data is damaged");
}
