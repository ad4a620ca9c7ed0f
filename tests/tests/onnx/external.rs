//! Weights in another file are read only from beside the model.

use std::fs;
use std::os::unix::fs::symlink;

use corehum_compiler::{OnnxOptions, Options};
use corehum_tests::onnx::{Message, graph, node, tensor};

use crate::{assert_refused, forward, plan_with, with_onnx};

fn file(location: &str, offset: &str) -> Message {
    let entries = [["location", location], ["offset", offset]]
        .map(|[key, value]| Message::default().bytes(1, key).bytes(2, value));
    let weights = tensor("w", &[2], 1).each(13, entries).integer(14, 1);
    graph([node("y = Add x w")]).bytes(5, weights).input("x", "2").outputs("y").file()
}

#[test]
fn only_a_plain_file_beside_the_model_is_read() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("model"), root.path().join("outside.data"));
    fs::create_dir_all(folder.join("inner")).unwrap();
    for path in [&folder.join("model.onnx"), &folder.join("w.data"), &folder.join("inner/w.data"), &outside] {
        fs::write(path, bytemuck::cast_slice(&[1.0_f32, 2.0, 3.0])).unwrap();
    }
    symlink(&outside, folder.join("link.data")).unwrap();
    let options = with_onnx(OnnxOptions { path: Some(folder.join("model.onnx")), ..OnnxOptions::default() });

    for location in ["w.data", "./w.data"] {
        assert_eq!(forward(&plan_with(&file(location, "4"), &options), &[&[0.0; 2]]), [2.0, 3.0]);
    }
    for location in ["../outside.data", outside.to_str().unwrap(), "link.data", "inner/w.data", "inner", "", ".."] {
        assert_refused(&file(location, "0"), &options, &["expected a file beside the model"]);
    }
    assert_refused(&file("w.data", "8"), &options, &["cut short"]);
    assert_refused(&file("w.data", "-4"), &options, &["`offset`"]);
    assert_refused(&file("missing.data", "0"), &options, &["cannot read", "missing.data"]);
    assert_refused(&file("w.data", "0"), &Options::default(), &["opened by its path"]);
}
