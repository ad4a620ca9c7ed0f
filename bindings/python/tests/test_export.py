"""What `export` promises besides its operators: refusals, the comparison, outputs and front ends."""

import copy
import warnings

import corehum
import numpy as np
import pytest
import torch
from corehum._export.operators import HANDLERS
from support import Net, description_of, hum, in_pytorch
from torch import nn
from torch.nn import functional as F

MEL = {
    "rate": 8000,
    "window": 2000,
    "stages": [
        {"op": "stft", "length": 200, "hop": 100},
        {"op": "mel", "bands": 12, "log": {"offset": 1e-6}},
    ],
}
MEL_SHAPE = (1, 19, 12)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def head(outputs, *ending):
    return nn.Sequential(nn.Flatten(), nn.Linear(19 * 12, 8), nn.Tanh(), nn.Linear(8, outputs), *ending)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (nn.Sequential(nn.ReLU(), nn.Sequential(nn.RReLU())), r"layer `1.0` \(RReLU\): `rrelu` is not supported"),
        (nn.Sequential(nn.BatchNorm1d(4, track_running_stats=False)), r"layer `0`.*track_running_stats"),
        (nn.Sequential(nn.AvgPool2d(2, divisor_override=3)), "divisor_override"),
        (Net(lambda self, x: self.rnn(x)[0], rnn=nn.LSTM(6, 5, batch_first=True, proj_size=2)), "`rnn`.*proj_size"),
        (Net(lambda self, x: self.rnn(x)[0], rnn=nn.LSTM(6, 5)), "batch_first=False"),
        (Net(lambda _, x: x.sort()[0]), "`sort` is not supported"),
        (Net(lambda _, x: x.sinc()), "`sinc` is not supported, as it needs `sin`"),
        (nn.Sequential(nn.ReLU(), nn.Sequential(nn.Linear(5, 2))), r"layer `1.0` \(Linear\) raised RuntimeError: mat1"),
        (Net(lambda _, x: {}["key"]), r"`Net.forward` raised KeyError: 'key' \(the input was \[1, 4, 6\]\)"),
        (Net(lambda _, x: F.dropout(x, 0.5)), r"`Net.forward`: `dropout`.*training=True"),
        (Net(lambda _, x: x + torch.randn(6)), "random numbers"),
        (Net(lambda _, x: x.max(1)[1]), "positions of the maxima"),
        (Net(lambda _, x: x.long().float()), "torch.int64"),
        (Net(lambda _, x: x if x.sum() > 0 else -x), "torch.export cannot trace"),
        (nn.Linear(6, 2).state_dict(), "expected an `nn.Module`"),
        (Net(lambda _, x: x + x.mean(0)), "differs from that for its rows"),
    ],
)
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_refuses_by_name_and_writes_nothing(module, message, path):
    path.write_bytes(b"the last good model")
    with pytest.raises(corehum.ExportError, match=message):
        corehum.export(module, path, torch.randn(2, 4, 6))
    assert path.read_bytes() == b"the last good model"
    assert list(path.parent.iterdir()) == [path]


def test_a_module_that_was_written_for_a_gpu(path):
    def forward(self, x, device="cuda"):
        self.taps = torch.sin(torch.linspace(0, 1, 5).to(device) * self.rates).view(2, 4, 5)
        return F.conv1d(x, self.taps.cuda() if device == "cuda" else self.taps) + torch.ones(1, device=device)

    module, x = Net(forward, rates=nn.Parameter(torch.randn(8, 1))), torch.randn(2, 4, 9)
    expected = forward(module, x, "cpu").detach()
    np.testing.assert_allclose(corehum.export(module, path, x).forward(x), expected, atol=1e-5)


def test_a_view_after_an_lstm_with_several_example_rows(path):
    module = Net(lambda self, x: self.rnn(x)[0].tanh().view(len(x), -1), rnn=nn.LSTM(6, 5, batch_first=True))
    x = torch.randn(2, 4, 6)
    with pytest.raises(RuntimeError, match="view size"):
        module(x)
    expected = np.concatenate([in_pytorch(module, row[None]) for row in x])
    np.testing.assert_allclose(corehum.export(module, path, x).forward(x), expected, atol=1e-5)


def test_the_test_input_is_never_negative_if_the_examples_are_not(path):
    model = corehum.export(Net(lambda _, x: (x + 1e-3).log()), path, torch.randn(2, 50) ** 2)
    assert all(stage.agrees for stage in model.verify())


def test_names_the_first_layer_that_differs_even_for_an_example_of_zeros(path, monkeypatch):
    monkeypatch.setitem(HANDLERS, "tanh", HANDLERS["relu"])
    module = nn.Sequential(nn.Conv1d(4, 5, 3, bias=False), nn.Sequential(nn.Tanh()), nn.Conv1d(5, 2, 3), nn.Tanh())
    module[2].bias = None
    with pytest.raises(corehum.ExportError, match=r"first layer that differs is `1\.0`"):
        corehum.export(module, path, torch.zeros(1, 4, 9))
    assert not path.exists()


def test_compares_with_the_module_and_not_only_with_its_trace(path):
    module = Net(lambda _, x: x.relu() if torch.compiler.is_exporting() else x.tanh())
    with pytest.raises(corehum.ExportError, match="every traced layer agrees"):
        corehum.export(module, path, torch.randn(1, 4))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_exports_in_eval_mode_and_leaves_the_module_as_it_was(path, dtype):
    module = nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Dropout(), nn.ReLU(inplace=True)).to(dtype)
    module[0].eval()
    before, x = copy.deepcopy(module), torch.randn(5, 4, requires_grad=True)
    model = corehum.export(nn.DataParallel(module), path, x.to(dtype))
    assert [part.training for part in module.modules()] == [part.training for part in before.modules()]
    torch.testing.assert_close(module.state_dict(), before.state_dict(), rtol=0, atol=0)
    np.testing.assert_allclose(model.forward(x.detach()), in_pytorch(before.float(), x), atol=1e-5)


def test_several_inputs_and_outputs(path):
    class Pair(nn.Module):
        def forward(self, left, right, gain=2):
            return gain * left + right.mean(1), right.relu()

    left, right = torch.randn(3, 4), torch.randn(3, 5, 4)
    model = corehum.export(Pair(), path, (left, right.numpy()))
    assert model.inputs == {"left": (4,), "right": (5, 4)}
    np.testing.assert_allclose(model.forward(left, right), 2 * left + right.mean(1), atol=1e-6)
    np.testing.assert_array_equal(model.forward(left, right, output="output_1"), right.relu())


def test_the_same_module_gives_the_same_bytes(path):
    module, x = head(3), torch.randn(1, *MEL_SHAPE)
    files = []
    for _ in range(2):
        corehum.export(module, path, x, front_end=MEL)
        files.append(path.read_bytes())
    assert files[0] == files[1]


def test_labels_stay_text(path):
    labels = ['a "quoted" \\ label', "Überlast, 40 kW", "变压器"]
    corehum.export(head(3), path, torch.randn(1, *MEL_SHAPE), np.array(labels), healthy=labels[0], critical=labels[2:])
    model = corehum.Model(path)
    assert (model.labels, model.healthy, model.critical) == (labels, labels[:1], labels[2:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": ["a", "b"]}, "2 labels were given; expected 3"),
        ({"labels": {"a", "b", "c"}}, "a set has no order"),
        ({"labels": {"b": 1, "a": 0, "c": 2}}, "in the order of the logits"),
        ({"labels": ["normal", "b", "c"], "healthy": "nromal"}, "`nromal`.*`normal`"),
        ({"front_end": "cwt-cnn"}, r"no stage fits it. The front end gives `pooled` \[64, 64\]"),
        ({"front_end": "light-dd"}, "`lightdd`"),
        ({"front_end": MEL, "inputs": ["mell"]}, "`mell` does not fit"),
        ({"inputs": ["mel"]}, "need a `front_end`"),
    ],
)
def test_refuses_arguments_that_do_not_fit(path, arguments, message):
    with pytest.raises(corehum.ExportError, match=message):
        corehum.export(head(3), path, torch.randn(1, *MEL_SHAPE), **arguments)


@pytest.mark.parametrize(
    ("module", "probabilities"),
    [
        (head(3), lambda out: out.softmax(1)),
        (head(3, nn.Softmax(1)), lambda out: out),
        (head(3, nn.LogSoftmax(1)), torch.exp),
        (head(1), lambda out: torch.cat([1 - out.sigmoid(), out.sigmoid()], 1)),
        (head(1, nn.Sigmoid()), lambda out: torch.cat([1 - out, out], 1)),
    ],
)
def test_probabilities_are_the_modules_however_it_ends(path, module, probabilities):
    signal = hum(0.5, 8000)
    features = corehum.FrontEnd(MEL)(signal.reshape(2, -1))["mel"]
    expected = probabilities(torch.from_numpy(in_pytorch(module, features)))
    model = corehum.export(module, path, features, list("abc")[: expected.shape[1]], MEL)
    found = [list(window.probabilities.values()) for window in model.run(signal, 8000)]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert model.outputs["embedding"] == (8,)
    assert all(stage.agrees for stage in model.verify())


def test_refuses_one_number_that_has_no_labels(path):
    with pytest.raises(corehum.ExportError, match="pass two labels"):
        corehum.export(head(1), path, torch.randn(1, *MEL_SHAPE), front_end=MEL)


def test_a_model_of_tensors_keeps_its_softmax_and_warns_of_losing_a_log_softmax(path):
    module, x = head(3, nn.Softmax(1)), torch.randn(2, *MEL_SHAPE)
    with warnings.catch_warnings(action="error", category=UserWarning):
        np.testing.assert_allclose(corehum.export(module, path, x).forward(x), in_pytorch(module, x), atol=1e-6)
    module[-1] = nn.LogSoftmax(1)
    with pytest.warns(UserWarning, match="log_softmax is left off"):
        np.testing.assert_allclose(corehum.export(module, path, x).forward(x), in_pytorch(module[:-1], x), atol=1e-5)


def test_the_front_end_is_held_to_the_users_own_features(path):
    front_end = {
        "rate": 8000,
        "window": 2000,
        "stages": [{"op": "stft", "length": 200, "hop": 100}, {"op": "spectrogram"}],
    }
    windows, module = hum(0.5, 8000).reshape(2, -1), nn.Sequential(nn.Conv1d(19, 2, 101), nn.Flatten())

    def features(taper):
        return (
            torch.stft(torch.from_numpy(windows), 200, 100, window=taper(200), center=False, return_complex=True)
            .abs()
            .mT
            ** 2
        )

    corehum.export(module, path, features(torch.hann_window), front_end=front_end, example_samples=windows)
    assert description_of(path)["front_end"] == front_end
    with pytest.raises(corehum.ExportError, match="`spectrogram` differs from the example input"):
        corehum.export(module, path, features(torch.hamming_window), front_end=front_end, example_samples=windows)


def test_a_front_end_in_any_form_and_its_typos(tmp_path):
    text = '[front_end]\nrate = 8000\nwindow = 64\nstages = [\n    { op = "samples" },\n]\n'
    file = tmp_path / "front end.toml"
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    table = {"rate": np.int64(8000), "window": 64, "level": None, "stages": ({"op": "samples"},)}
    for spec in (text, text.removeprefix("[front_end]"), file, str(file), table, {"front_end": table}):
        assert corehum.FrontEnd(spec).stages == {"samples": (1, 64)}
    with pytest.raises(corehum.Error, match=r"^line 3: .*`widnow`.*`window`"):
        corehum.FrontEnd(text.replace("window", "widnow"))
    with pytest.raises(corehum.Error, match=r"^unknown key `widnow`.*`window`"):
        corehum.FrontEnd({**table, "widnow": 64})


def test_stages_of_one_shape_must_be_named(path):
    front_end = {**MEL, "stages": [*MEL["stages"], {"op": "flip"}]}
    module, examples = Net(lambda _, a, b: (a - 2 * b).mean((1, 2))), (torch.randn(1, *MEL_SHAPE),) * 2
    with pytest.raises(corehum.ExportError, match="several stages fit it"):
        corehum.export(module, path, examples, front_end=front_end)
    model, signal = corehum.export(module, path, examples, front_end=front_end, inputs=["flip", "mel"]), hum(0.25, 8000)
    features = model.features(signal, 8000)
    expected = in_pytorch(module, features["flip"], features["mel"])
    np.testing.assert_allclose(model.run(signal, 8000)[0].logits, expected[0], atol=1e-4)
