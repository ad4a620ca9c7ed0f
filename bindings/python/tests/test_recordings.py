"""Every format of recording, through Python. The files are written by the libraries that users have."""

import json
import subprocess
import sys
from pathlib import Path

import corehum
import numpy as np
import pytest
import soundfile
from scipy.io import savemat
from scipy.signal import resample_poly
from support import hum

RATE = 16_000
SAMPLES = np.round(hum(0.5, RATE) * 2**15) / 2**15
TIMES = np.arange(len(SAMPLES)) / RATE
STEREO = np.column_stack([0 * SAMPLES, SAMPLES])


def write_spreadsheet(path):
    rows = (f"{time:.7f};{float(value)!r}".replace(".", ",") for time, value in zip(TIMES, SAMPLES, strict=True))
    path.write_bytes("\r\n".join(["\ufeffZeit (s);Kanal A", *rows, ""]).encode())


def write_labview(path):
    header = "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tNo\n***End_of_Header***\t\n\t\nChannels\t1\t\n"
    segment = f"Delta_X\t{1 / RATE:.7f}\t\n***End_of_Header***\t\t\nX_Value\tVibration\tComment\n"
    path.write_text(header + segment + "".join(f"\t{float(value)!r}\n" for value in SAMPLES))


FILES = {
    "a.wav": (lambda path: soundfile.write(path, SAMPLES, RATE, "FLOAT"), {}),
    "größe 24.wav": (lambda path: soundfile.write(path, STEREO, RATE, "PCM_24"), {"channel": 2}),
    "a.flac": (lambda path: soundfile.write(path, STEREO, RATE, "PCM_16"), {"channel": "right"}),
    "a.csv": (write_spreadsheet, {"channel": "Kanal A"}),
    "a.txt": (lambda path: np.savetxt(path, SAMPLES), {"rate": RATE}),
    "a.lvm": (write_labview, {}),
    "a.npy": (lambda path: np.save(path, STEREO), {"channel": 2, "rate": RATE}),
    "a.mat": (lambda path: savemat(path, {"other": -SAMPLES, "x": SAMPLES}), {"channel": "x", "rate": RATE}),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_what_its_samples_give(name, cwt_cnn, tmp_path):
    (write, options), path, model = FILES[name], tmp_path / name, corehum.Model(cwt_cnn[1])
    write(path)
    samples, rate = corehum.read_recording(path, **options)
    np.testing.assert_array_equal(samples, SAMPLES)
    assert rate == pytest.approx(RATE)
    for found, expected in zip(model.run(str(path), **options), model.run(SAMPLES, RATE), strict=True):
        assert (found.start, found.label) == (pytest.approx(expected.start), expected.label)
        np.testing.assert_array_equal(found.logits, expected.logits)
    resampled = corehum.FrontEnd("cwt-cnn").read(path, **options)
    # SciPy continues a signal past its ends with zeros, and corehum with its mean.
    np.testing.assert_allclose(resampled[10:-10], resample_poly(SAMPLES, 1, 2)[10:-10], atol=1e-5)


def test_a_file_that_was_cut_short_gives_what_it_holds_and_warns(cwt_cnn, tmp_path):
    path = tmp_path / "cut.wav"
    soundfile.write(path, SAMPLES, RATE, "PCM_16")
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.warns(corehum.RecordingWarning, match=r"cut\.wav") as caught:
        assert len(corehum.Model(cwt_cnn[1]).run(path)) == 3
    assert caught[0].filename == __file__


def logits(windows):
    return [window.logits.tolist() for window in windows]


def test_integers_give_what_their_file_does(cwt_cnn, tmp_path):
    model, front_end, counts = corehum.Model(cwt_cnn[1]), corehum.FrontEnd("cwt-cnn"), (SAMPLES * 2**15).astype("i2")
    np.save(tmp_path / "a.npy", counts)
    soundfile.write(tmp_path / "a.wav", counts, RATE)
    for name, array in [("a.npy", counts.astype(float)), ("a.wav", counts)]:
        found, expected = (model.features(x, RATE, stages=["pooled"])["pooled"] for x in (array, tmp_path / name))
        np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(*(front_end(x)["pooled"] for x in (counts[:1280], SAMPLES[:1280])))


def test_a_dead_first_channel_is_passed_over_in_an_array_as_in_a_file(cwt_cnn, tmp_path):
    model = corehum.Model(cwt_cnn[1])
    soundfile.write(tmp_path / "a.wav", STEREO, RATE, "FLOAT")
    for signal in (tmp_path / "a.wav", STEREO, STEREO.T, (STEREO * 2**15).astype("i2")):
        with pytest.warns(corehum.RecordingWarning, match="no signal on channel 1; reading channel 2") as caught:
            assert logits(model.run(signal, RATE)) == logits(model.run(SAMPLES, RATE))
        assert caught[0].filename == __file__
    assert model.run(STEREO, RATE, channel=1)[0].status == model.run(0 * STEREO, RATE)[0].status == "silent"
    with pytest.raises(corehum.Error, match="either may be the signal"):
        model.run([SAMPLES, 1000 * SAMPLES], RATE)
    with pytest.raises(corehum.Error, match="column 2 counts up"):
        model.run([0 * SAMPLES, TIMES], RATE)


def test_samples_are_never_joined_across_a_gap_unless_the_times_are_ignored(cwt_cnn, tmp_path):
    path, front_end, joined = tmp_path / "gap.csv", corehum.FrontEnd("cwt-cnn"), {"ignore_times": True, "rate": RATE}
    np.savetxt(path, np.c_[TIMES + 5 * (TIMES >= 0.25), SAMPLES], "%.9g", ",", header="time (s),x", comments="")
    for read in (corehum.read_recording, front_end.read):
        with pytest.raises(corehum.Error, match=r"gap\.csv: there is a gap after 0\.25 s"):
            read(path)
    with pytest.warns(corehum.RecordingWarning, match="no window spans it"):
        assert [len(stretch) for stretch in front_end.read_stretches(path)] == [2000, 2000]
    np.testing.assert_allclose(corehum.read_recording(path, **joined)[0], SAMPLES, atol=1e-7)
    # The times contradict this rate.
    joined["rate"] = RATE // 2
    remarks = corehum.learn_ranges(cwt_cnn[1], path, tmp_path / "ranged.safetensors", **joined)
    assert remarks == corehum.Model(cwt_cnn[1], weights="int8", recordings=path, **joined).remarks
    assert "6 windows" in remarks[0]


def test_a_missing_file_raises_what_open_does(cwt_cnn, tmp_path):
    model, path = corehum.Model(cwt_cnn[1]), tmp_path / "absent" / "a.plan"
    with pytest.raises(FileNotFoundError) as expected:
        path.open()
    for call in (corehum.Model, corehum.read_recording, corehum.find_recordings, model.run, model.features, model.save):
        with pytest.raises(FileNotFoundError) as found:
            call(path)
        assert (str(found.value), found.value.filename) == (str(expected.value), str(path))


def test_a_bad_file_is_named(cwt_cnn, tmp_path):
    model, path = corehum.Model(cwt_cnn[1]), tmp_path / "a.txt"
    np.savetxt(path, SAMPLES)
    with pytest.raises(corehum.Error, match=r"a\.txt: .*rate"):
        model.run(path)
    with pytest.raises(corehum.Error, match=r"a\.txt: .*listens up to"):
        corehum.FrontEnd("cwt-cnn").read(path, rate=1000)


@pytest.fixture
def archive(tmp_path):
    for label, name, samples in [("hum", "1.wav", SAMPLES), ("hum", "2.flac", SAMPLES), ("dead", "3.wav", 0 * SAMPLES)]:
        (tmp_path / label).mkdir(exist_ok=True)
        soundfile.write(tmp_path / label / name, samples, RATE)
    (tmp_path / "hum" / ".DS_Store").write_bytes(b"\0")
    (tmp_path / "README.txt").write_text("Recorded in March.")
    return tmp_path


def test_folders(archive):
    expected = [("dead", archive / "dead/3.wav"), ("hum", archive / "hum/1.wav"), ("hum", archive / "hum/2.flac")]
    assert corehum.labelled_recordings(archive) == expected
    assert corehum.find_recordings(str(archive)) == [path for _, path in expected]


def test_an_archive_is_scored_on_a_local_dask_cluster(cwt_cnn, archive):
    pytest.importorskip("distributed")
    (archive / "broken.wav").write_bytes(b"RIFF")
    example = Path(__file__).parents[1] / "examples" / "score_archive.py"
    result = subprocess.run([sys.executable, example, cwt_cnn[1], archive], capture_output=True, text=True, timeout=300)
    lines = {Path(line["file"]).name: line for line in map(json.loads, result.stdout.splitlines())}

    labels = [window.label for window in corehum.Model(cwt_cnn[1]).run(SAMPLES, RATE)]
    assert lines["1.wav"]["windows"] == lines["2.flac"]["windows"] == {label: labels.count(label) for label in labels}
    assert lines["3.wav"]["windows"] == {"silent": 4}
    assert "broken.wav" in lines["broken.wav"]["error"]
    assert result.returncode == 1
