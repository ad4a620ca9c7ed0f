"""The speed-ups that the page prints, on figures whose ratios can be worked out by hand."""

from harness import page, results
from harness.results import Figure, Figures

FIGURES = [
    Figure("all", "corehum", "f32", "", 2.0, 2.5),
    Figure("all", "corehum", "int8", "", "refused"),
    Figure("network", "corehum", "f32", "", 1.0, 1.25),
    Figure("network", "corehum", "int8", "", 0.5, 0.5),
    Figure("network", "corehum, two threads", "f32", "", 0.1, 0.1),
    Figure("network", "one", "f32", "plain", 5.0, 5.0),
    Figure("network", "one", "f32", "tuned", 3.0, 6.0),
    Figure("network", "one", "int8", "", 4.0, 4.0),
    Figure("network", "other", "f16", "", 2.0, 4.5),
    Figure("network", "other", "int8", "", "crashed"),
    Figure("front-end", "third", "f32", "", 1.5, 2.0),
]


def test_samples_to_probabilities_meets_the_fastest_peer_at_each_half():
    assert Figures(FIGURES).fastest_peer("all") == (3.5, "other", "f16")
    assert Figures(FIGURES).fastest_peer("all", "f32") == (4.5, "one", "f32")
    assert Figures(FIGURES[:-1]).fastest_peer("all") is None


def test_a_speed_up_is_over_the_fastest_peer_at_any_precision(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "OUTPUT", tmp_path)
    results.save("a72", {"lightdd": FIGURES})
    path = tmp_path / "page.md"
    names = ("summary", "a72", "a72 engines", "pi5")
    path.write_text("".join(f"<!-- figures: {name} -->\nold {name}\n<!-- end -->\n" for name in names))
    page.write(path)
    text = path.read_text()
    assert "| LightDD | f32 | 2.00 | other, f16 | 3.50 | **1.75×** | 2.25× |" in text
    assert "| int8 | failed |" in text
    # With stalls, another peer is the fastest.
    assert "| LightDD | f32 | 1.00 | other, f16 | 2.00 | **2.00×** | 3.00× | 1.25 | 3.20× |" in text
    assert "| int8 | 0.500 | other, f16 | 2.00 | **4.00×** | 8.00× | 0.500 | 8.00× |" in text
    assert "| LightDD | 3.00 / – / 4.00 | – / 2.00 / failed |" in text
    assert [name for name in names if f"old {name}\n" in text] == ["pi5"]
