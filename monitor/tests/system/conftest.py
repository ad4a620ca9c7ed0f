"""A baseline of the synthetic hum, watches of it, and a broker."""

import pytest
from harness import RATE, Watch, corehum, hum, write_wav
from mosquitto import Broker
from station import SETTINGS, Station


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=20, help="how often to kill the monitor at a random moment")
    parser.addoption("--long", action="store_true", help="also run what takes minutes")


@pytest.fixture(scope="session")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    result = corehum("baseline", write_wav(folder / "healthy.wav", hum(60, seed=1)), "-o", folder / "hum.plan")
    assert result.returncode == 0, result.stderr
    return folder / "hum.plan"


@pytest.fixture
def watch(plan, tmp_path):
    """Starts watches, on raw PCM from standard input unless `source` says otherwise, and ends them after the test."""
    started = []

    def start(*arguments, source=("--input", "-", "--format", "s16le", "--rate", RATE), plan=plan, **options):
        output = tmp_path / f"stdout-{len(started)}"
        started.append(Watch([plan, *source, *arguments], output, cwd=tmp_path, **options))
        return started[-1]

    yield start
    for one in started:
        one.process.kill()
        one.process.wait()


@pytest.fixture
def broker(tmp_path):
    (tmp_path / "broker").mkdir()
    broker = Broker(tmp_path / "broker")
    broker.start()
    yield broker
    broker.stop()


@pytest.fixture
def station(watch, tmp_path):
    """Starts the watch of `station.SETTINGS`."""
    (tmp_path / "t1.toml").write_text(SETTINGS)
    return lambda *arguments: Station(watch("--config", "t1.toml", *arguments, source=()), tmp_path)
