"""Opening ONNX files."""

import pickle
from pathlib import Path

import corehum
import numpy as np
import onnx
import onnx.parser
import pytest

GAINS = np.array([2, -3], np.float32)
GRAPH = """
<ir_version: 8, opset_import: ["": 18]>
graph (float[batch, time] x, float offset) => (float[batch, 2] scores, float[batch, 1] level) {
    level = ReduceMean(x, axes)
    scaled = Mul(level, gains)
    scores = Add(scaled, offset)
}
"""


@pytest.fixture
def path(tmp_path: Path) -> Path:
    """A model whose weights are in a file beside it."""
    model, path = onnx.parser.parse_model(GRAPH), tmp_path / "model.onnx"
    stored = {"gains": GAINS, "axes": np.array([1])}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in stored.items())
    onnx.save(model, path, save_as_external_data=True, location="model.data", size_threshold=0)
    return path


def test_forward_takes_onnx_shapes_and_gives_the_first_output(path: Path) -> None:
    model = pickle.loads(pickle.dumps(corehum.Model(path, shapes={"x": (1, 4)}, values={"offset": 1})))
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    assert list(model.outputs) == ["scores", "level"]
    np.testing.assert_allclose(model.forward(x), x.mean(1, keepdims=True) * GAINS + 1, strict=True)
    assert model.forward(x[:1], output="level").tolist() == [[1.5]]


def test_save_replaces_neither_the_model_nor_its_weights(path: Path) -> None:
    model = corehum.Model(path, shapes={"x": (1, 4)}, values={"offset": 1})
    for source in (path, path.with_suffix(".data")):
        before = source.read_bytes()
        with pytest.raises(corehum.Error, match="not a plan file"):
            model.save(source)
        assert source.read_bytes() == before


def test_an_open_axis_is_refused(path: Path) -> None:
    with pytest.raises(corehum.Error, match=r"input `x`.*open"):
        corehum.Model(path)


def test_a_description_adds_a_front_end_and_labels(path: Path) -> None:
    spec = path.with_suffix(".toml")
    spec.write_text('labels = ["up", "down"]\nfront_end = { rate = 8000, window = 80, stages = [{ op = "samples" }] }')
    model = corehum.Model(path, spec=spec, values={"offset": 0})
    noise = np.random.default_rng(0).normal(0, 0.1, 80)
    assert [row.label for row in model.run(np.concatenate([noise + 0.1, noise - 0.1]), 8000)] == ["up", "down"]
