"""Running a model on arrays."""

import copy
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import corehum
import numpy as np
import pytest
import torch
from scipy.signal import resample_poly
from support import hum, in_pytorch

RATE, WINDOW = 8000, 1280


@pytest.fixture
def model(cwt_cnn):
    return corehum.Model(cwt_cnn[1])


def logits(windows):
    return np.stack([window.logits for window in windows])


@pytest.mark.parametrize("architecture", ["lightdd", "cwt_cnn"])
def test_run_features_and_forward_agree_with_pytorch(architecture, request):
    module, path = request.getfixturevalue(architecture)
    model = corehum.Model(path)
    samples = hum(3 * model.window / model.rate, model.rate)
    windows, features = model.run(samples, model.rate), model.features(samples, model.rate)

    assert {name: values.shape for name, values in features.items()} == {
        name: (3, *shape) for name, shape in model.inputs.items()
    }
    expected = in_pytorch(module, *features.values())
    np.testing.assert_allclose(logits(windows), expected, atol=1e-4)
    np.testing.assert_array_equal(model.forward(*features.values()), logits(windows))
    np.testing.assert_array_equal(model.forward(*(values[1] for values in features.values())), windows[1].logits)
    for index, window in enumerate(windows):
        assert (window.start, window.status) == (pytest.approx(index * model.window / model.rate), "ok")
        assert window.label == model.labels[expected[index].argmax()]
        softmax = torch.from_numpy(expected[index]).softmax(0).tolist()
        assert window.probabilities == pytest.approx(dict(zip(model.labels, softmax, strict=True)), abs=1e-4)


def test_one_window_alone_equals_that_window_of_a_signal(model):
    samples = hum(1, RATE)
    (alone,) = model.run(samples[WINDOW : 2 * WINDOW], RATE)
    np.testing.assert_array_equal(alone.logits, model.run(samples, RATE)[1].logits)


def test_stride_and_tail(model):
    starts = [window.start for window in model.run(hum(0.35, RATE), RATE, stride=0.08)]
    assert starts == pytest.approx([0, 0.08, 0.16, 0.19])


def test_another_rate_is_resampled_as_scipy_does(model):
    samples = hum(3.2, 44_100)
    found = model.features(samples, 44_100, stages=["pooled"])["pooled"]
    expected = model.features(resample_poly(samples, 80, 441), RATE, stages=["pooled"])["pooled"]
    np.testing.assert_allclose(found[1:-1], expected[1:-1], atol=1e-3 * expected.max())


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.astype(np.float64),
        lambda x: x.astype(">f4"),
        lambda x: x.tolist(),
        lambda x: np.repeat(x, 2)[::2],
        lambda x: np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1),
        lambda x: x[:, None],
        lambda x: np.stack([x, 0 * x], axis=1),
        lambda x: torch.from_numpy(np.stack([x, 0 * x])),
        lambda x: (x * 2**15).astype(np.int16),
        lambda x: (x * 2**31).astype(np.int32),
        lambda x: (x * 2**7 + 2**7).astype(np.uint8),
    ],
)
def test_arrays_as_libraries_give_them(model, form):
    samples = np.round(hum(0.32, RATE) * 128) / 128
    found, expected = (model.features(x, RATE, stages=["pooled"])["pooled"] for x in (form(samples), samples))
    np.testing.assert_array_equal(found, expected)


def test_a_time_column_is_never_diagnosed(model):
    samples = hum(0.16, RATE)
    table = np.column_stack([np.arange(WINDOW) / RATE, samples])
    with pytest.raises(corehum.Error, match="counts up"):
        model.run(table, RATE)
    np.testing.assert_array_equal(logits(model.run(table, RATE, channel=2)), logits(model.run(samples, RATE)))


@pytest.mark.parametrize(
    ("samples", "status"),
    [
        (np.zeros(WINDOW), "silent"),
        (np.random.default_rng(0).integers(-1, 2, WINDOW, np.int16), "silent"),
        (np.full(WINDOW, 0.3), "stuck"),
        (np.clip(1e7 * hum(0.16, RATE), -32768, 32767).astype(np.int16), "clipped"),
        (np.append(hum(0.16, RATE)[1:], np.nan), "non-finite"),
    ],
)
def test_a_sensor_fault_has_no_label(model, samples, status):
    (window,) = model.run(samples, RATE)
    assert (window.status, window.label) == (status, None)
    assert np.isfinite(window.logits).all()
    assert len(window.logits) == len(window.probabilities) == (0 if status == "non-finite" else 3)
    assert corehum.FrontEnd("cwt-cnn").sensor_states(samples, RATE) == [status]


def test_indicators(model):
    tone = 0.1 * np.sin(2 * np.pi * 120 * np.arange(WINDOW) / RATE)
    assert model.run(tone, RATE)[0].indicators is None
    figures = model.run(tone, RATE, indicators=True)[0].indicators
    assert figures.mains_hz == 60
    assert figures.level_db == pytest.approx(20 * np.log10(tone.std()), abs=0.01)
    assert figures.twice_mains_share == pytest.approx(1, abs=0.01)
    assert figures.peak_hz == pytest.approx(120, abs=1)
    assert model.run(tone, RATE, mains=50)[0].indicators.twice_mains_share < 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.run(np.ones(WINDOW)), "pass its rate"),
        (lambda model: model.run(np.ones(WINDOW), 0), "positive"),
        (lambda model: model.run(np.ones(WINDOW), float("nan")), "positive"),
        (lambda model: model.run(np.ones(WINDOW), 2000), "listens up to"),
        (lambda model: model.run(np.ones(WINDOW - 1), RATE), "shorter than the model's window"),
        (lambda model: model.run([], RATE), "shorter than the model's window"),
        (lambda model: model.run(np.ones((0, 2)), RATE), "not one recording"),
        (lambda model: model.run(np.ones((100, WINDOW)), RATE), "not one recording"),
        (lambda model: model.run(np.ones((WINDOW, 2)), RATE, channel=0), "numbered from 1"),
        (lambda model: model.run(np.ones(WINDOW), RATE, stride=0), "stride"),
        (lambda model: model.run(np.ones(WINDOW), RATE, mains=55), "50 or 60"),
        (lambda model: model.features(np.ones(WINDOW), RATE, stages=["mel"]), "the stages are `pooled`, `image`"),
        (lambda model: model.forward(), "takes `image`"),
        (lambda model: model.forward(np.ones((64, 64, 3))), r"`image` must have the shape \[3, 64, 64\]"),
        (lambda model: model.forward(np.full((3, 64, 64), np.inf)), "NaN or infinity"),
        (lambda model: model.forward(np.ones((3, 64, 64)), output="score"), "no output `score`"),
    ],
)
def test_bad_arguments_are_named(model, call, message):
    with pytest.raises(corehum.Error, match=message):
        call(model)
    assert model.run(hum(0.16, RATE), RATE)[0].status == "ok"


def test_complex_samples_are_not_cut_to_their_real_part(model):
    with pytest.raises(TypeError, match="complex"):
        model.run(np.ones(WINDOW, complex), RATE)


def test_bad_model_files_are_named(model, tmp_path):
    with pytest.raises(FileNotFoundError) as missing:
        corehum.Model(tmp_path / "absent.plan")
    assert missing.value.filename == str(tmp_path / "absent.plan")
    path = tmp_path / "model.plan"
    model.save(path)
    with pytest.raises(corehum.Error, match="fixed when it was compiled"):
        corehum.Model(path, weights="f16")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(corehum.Error, match=r"model\.plan: .*cut short"):
        corehum.Model(path)


def test_save_never_replaces_the_model_file_that_it_came_from(cwt_cnn, tmp_path):
    path = tmp_path / "model.safetensors"
    path.write_bytes(cwt_cnn[1].read_bytes())
    with pytest.raises(corehum.Error, match="a plan is not a safetensors file"):
        corehum.Model(path).save(path)
    assert path.read_bytes() == cwt_cnn[1].read_bytes()


def test_copies_need_no_file(cwt_cnn, tmp_path):
    path, samples = tmp_path / "model.plan", hum(0.5, RATE)
    corehum.Model(cwt_cnn[1], weights="f16").save(path)
    model, data = corehum.Model(path), path.read_bytes()
    path.unlink()
    expected = logits(pickle.loads(pickle.dumps(model.run(samples, RATE))))
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), corehum.Model.from_bytes(data)):
        np.testing.assert_array_equal(logits(other.run(samples, RATE)), expected)
    front_end = pickle.loads(pickle.dumps(corehum.FrontEnd("cwt-cnn")))
    np.testing.assert_array_equal(front_end(samples[:WINDOW])["image"], model.features(samples, RATE)["image"][0])


@pytest.mark.parametrize("threads", [1, 2])
def test_threads_share_one_model(lightdd, threads):
    signals = [hum(4, 16_000, seed) for seed in range(4)]
    expected = [logits(corehum.Model(lightdd[1]).run(samples, 16_000)) for samples in signals]
    model = corehum.Model(lightdd[1], threads=threads)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda samples: logits(model.run(samples, 16_000)), signals * 10))
    np.testing.assert_array_equal(found, expected * 10)


@pytest.mark.parametrize("method", ["run", "features", "forward"])
def test_the_gil_is_released(model, method):
    arguments = (np.ones((50, 3, 64, 64), np.float32),) if method == "forward" else (hum(8, RATE), RATE)
    asked, answered = threading.Event(), threading.Event()
    helper = threading.Thread(target=lambda: asked.wait() and answered.set())
    interval = sys.getswitchinterval()
    # Python now never takes the GIL away, so the helper can run only while a call has let it go.
    sys.setswitchinterval(1000)
    try:
        helper.start()
        asked.set()
        for _ in range(200):
            if not answered.is_set():
                getattr(model, method)(*arguments)
        assert answered.is_set()
    finally:
        sys.setswitchinterval(interval)
        helper.join()


def test_a_signal_interrupts_a_long_run(model):
    def interrupt(*_):
        raise TimeoutError

    samples, previous = np.tile(hum(1, RATE), 1_000), signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
    start = time.process_time()
    try:
        # Left to finish, this would run eight million windows, for many minutes.
        with pytest.raises(TimeoutError):
            model.run(samples, RATE, stride=1 / RATE)
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert time.process_time() - start < 30


def run_python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


def test_a_forked_process_can_use_a_model_with_a_worker_thread(lightdd):
    code = """
import os, signal, sys, numpy, corehum
model, samples = corehum.Model(sys.argv[1], threads=2), numpy.sin(numpy.arange(64_000.0))
expected = model.run(samples, 16_000)[0].logits
if os.fork() == 0:
    signal.alarm(60)
    os._exit(int((model.run(samples, 16_000)[0].logits != expected).any()))
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(code, lightdd[1]).returncode == 0


def test_running_needs_no_pytorch_and_obeys_corehum_isa(cwt_cnn):
    code = """
import sys
sys.modules["torch"] = None
import corehum
model = corehum.Model(sys.argv[1])
print(model.isa, model.run(range(1280), 8000)[0].status)
corehum.export(None, "model.safetensors", None)
"""
    result = run_python(code, cwt_cnn[1], COREHUM_ISA="portable")
    assert result.stdout == "portable ok\n"
    assert "needs PyTorch" in result.stderr
