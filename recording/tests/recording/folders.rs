use std::fs;

use corehum_recording::{find_labelled, find_recordings};

use crate::assert_refused;

#[test]
fn stray_files_are_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("loose.wav", ""),
        ("README.md", ""),
        ("b/2.WAV", ""),
        ("b/._2.WAV", ""),
        ("b/.DS_Store", ""),
        ("b/Thumbs.db", ""),
        ("b/README.txt", "1\n2\n"),
        ("b/about the site.txt", "Taken at 40 kW.\n"),
        ("a/day 1/export.txt", "0.5\n0.1\n0.7\n"),
        ("a/phone.m4a", ""),
        ("b/2004.02.12.10.32.39", "0.5\n0.1\n0.7\n"),
        ("b/Makefile", "all:\n"),
        ("b/info.json", "{\"load\": 40}"),
        ("b/plan.xlsx", ""),
        (".git/x/1.wav", ""),
        ("__MACOSX/a/1.wav", ""),
    ];
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let found: Vec<_> = find_labelled(folder.path()).unwrap().into_iter().map(|each| (each.label, each.path)).collect();
    let expected =
        [("a", "a/day 1/export.txt"), ("a", "a/phone.m4a"), ("b", "b/2.WAV"), ("b", "b/2004.02.12.10.32.39")];
    assert_eq!(found, expected.map(|(label, name)| (label.to_owned(), folder.path().join(name))));
    assert_eq!(find_recordings(folder.path()).unwrap().len(), 5);
    assert_refused(find_labelled(&folder.path().join("b")), "one folder for each label");
    assert_refused(find_recordings(tempfile::tempdir().unwrap().path()), "no recordings");
}
