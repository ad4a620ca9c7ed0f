"""Several sensors, and what people do about their alarms, as Prometheus, SCADA and the broker see them."""

import json
import os
import signal
import subprocess
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from harness import RATE, Watch, changes, corehum, faulty, hum, read_log, wait_until
from mosquitto import Broker, free_port
from station import DIRECT, NAME, SETTINGS, TANK, Station, get

PACKAGING = Path(__file__).parents[3] / "packaging"
Start = Callable[..., Station]


@pytest.fixture
def prometheus(tmp_path: Path) -> Iterator[Callable[[Station], Callable[[str], Any]]]:
    """Starts Prometheus with the shipped rules on a station, and gives a way to ask its API."""
    started = []

    def start(station: Station) -> Callable[[str], Any]:
        job = {"job_name": "corehum", "static_configs": [{"targets": [f"127.0.0.1:{station.web_port}"]}]}
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(PACKAGING / "prometheus/corehum.rules.yml")],
            "scrape_configs": [job],
        }
        (tmp_path / "prometheus.yml").write_text(json.dumps(settings))
        address = f"127.0.0.1:{free_port()}"
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", f"--web.listen-address={address}"]
        started.append(subprocess.Popen(["prometheus", *flags], cwd=tmp_path, stderr=subprocess.PIPE))
        next(line for line in started[-1].stderr if b"ready to receive" in line)
        return lambda path: json.loads(get(f"http://{address}/api/v1/{path}"))["data"]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_what_is_done_about_an_alarm_shows_in_every_outlet(station: Start, broker: Broker, prometheus: Any) -> None:
    one = station("--mqtt", broker.url)
    ask = prometheus(one)

    def wait_for_outlets(states: list[str], verdict: int, alerts: list[str]) -> None:
        assert [alarm["state"] for alarm in one.status()["alarms"]] == states
        assert [alarm["state"] for alarm in json.loads(one.command("status", "--json"))["alarms"]] == states
        assert one.registers(0, 3) == one.registers(200, 3) == [verdict, len(states), states.count("new")]
        wait_until(lambda: [alert["labels"]["alertname"] for alert in ask("alerts")["alerts"]] == alerts)

    [alarm] = one.hear(hum(12), faulty(12))["alarms"]
    wait_for_outlets(["new"], 7, ["CorehumFault"])
    assert {"machine": NAME, "sensor": TANK}.items() <= ask("alerts")["alerts"][0]["labels"].items()
    assert f"{alarm['id']} on {TANK} (new): odd harmonics moved" in one.command("status")

    assert "silenced until" in one.command("silence", "2h", "--sensor", TANK, "--note", "fans off")
    wait_for_outlets(["silenced"], 7, [])
    assert (one.registers(106, 1), one.registers(206, 1)) == ([0], [120])
    broker.wait_for_status(NAME, {"silences": one.status()["silences"]})
    one.command("silence", "--end")
    wait_for_outlets(["new"], 7, ["CorehumFault"])

    one.command("acknowledge", "--note", "crew sent")
    wait_for_outlets(["acknowledged"], 7, [])
    wait_until(lambda: "acknowledged" in broker.messages(f"{NAME}/status")[-1]["alarms"][0])

    one.command("mark-normal", alarm["id"])
    one.hear(hum(1), faulty(1))
    wait_for_outlets([], 1, [])
    assert broker.alarms(NAME, 2)[1]["reason"] == "marked_normal"
    logged = read_log(one.folder / "t1.jsonl")
    done = [record for record in logged if record["event"] in ("silence", "silence_end", "acknowledge", "mark_normal")]
    assert len(done) == 4 and broker.messages(f"{NAME}/action") == done

    # The other sensor has the same plan, and has not learnt that sound.
    assert [alarm["sensor"] for alarm in one.hear(faulty(12), faulty(12))["alarms"]] == ["microphone"]
    one.hear(hum(100), np.zeros(100 * RATE, "<i2"))
    wait_until(lambda: [alert["labels"]["alertname"] for alert in ask("alerts")["alerts"]] == ["CorehumSensorFault"])


def test_the_stop_has_the_position_that_the_signal_reached(station: Start) -> None:
    one = station()
    one.hear(hum(6), hum(6))
    one.watch.finish()
    [stop] = one.watch.events("stop")
    assert stop["position"] == max(beat["position"] for beat in one.watch.events("heartbeat")) >= 6


def test_promtool_accepts_the_metrics_and_the_slow_rules_fire(station: Start) -> None:
    one = station()
    one.hear(hum(12), faulty(12))
    metrics = get(f"{one.url}/metrics")
    subprocess.run(["promtool", "check", "metrics"], input=metrics, check=True)
    assert all(line.startswith((b"# ", b"corehum_")) for line in metrics.splitlines())
    subprocess.run(["promtool", "test", "rules", Path(__file__).with_name("rules.yml")], check=True)


def test_the_registers_are_those_of_the_manual_and_cannot_be_written(station: Start) -> None:
    one = station()
    assert one.registers(100, 12) == [2, *[0] * 10, -32768]
    samples = hum(12)
    sensor = one.hear(samples, faulty(12))["sensors"][0]
    machine = one.registers(0, 12)
    assert machine[:8] + machine[9:] == [7, 1, 1, 1, 0, 0, 0, 1, 2, 1, 0]
    level, figures = 200 * np.log10(samples.std() / 32768), [100 * sensor["score"], 100 * sensor["background"]]
    expected = [1, *[0] * 7, 12, 1, 1, *figures, -32768, level, 1000 * 0.2**2 / (0.2**2 + 0.1**2 + 0.05**2), 0, 100]
    assert one.registers(100, 18) == one.registers(100, 18, table=4) == pytest.approx(expected, abs=1.5)
    wait_until(lambda: one.registers(8, 1)[0] > machine[8])
    assert "Illegal function" in one.mbpoll("-t", 4, "-r", 1, values=("0",)).stderr
    assert "Illegal data address" in one.mbpoll("-t", 3, "-r", 299, "-c", 2).stderr


def test_evidence_is_served_only_when_asked_and_a_reload_closes_a_port(station: Start) -> None:
    one = station("--save-audio")

    def refusal(path: str, method: str = "GET") -> int:
        with pytest.raises(urllib.error.HTTPError) as error:
            DIRECT.open(urllib.request.Request(f"{one.url}/{path}", method=method), timeout=20)
        return error.value.code

    def reload(text: str, holds: Callable[[], object]) -> None:
        (one.folder / "t1.toml").write_text(text)
        one.watch.process.send_signal(signal.SIGHUP)
        wait_until(holds)

    [alarm] = one.hear(hum(12), faulty(12))["alarms"]
    # An alarm does not wait for a slow disk.
    wait_until(lambda: len(list((one.folder / "t1-evidence").iterdir())) == 2)
    saved = [f"evidence/{file.name}" for file in sorted((one.folder / "t1-evidence").iterdir())]
    assert not {"picture", "audio"} & alarm.keys() and [refusal(path) for path in saved] == [404, 404]
    assert [refusal("status.json", method) for method in ("POST", "PUT", "DELETE")] == [405] * 3

    reload(SETTINGS + "web.evidence = true", lambda: "picture" in one.status()["alarms"][0])
    assert [get(f"{one.url}/{path}")[:4] for path in saved] == [b"\x89PNG", b"RIFF"]
    assert refusal("evidence/../t1.jsonl") == 404
    reload(SETTINGS.replace("modbus.listen = 0", ""), lambda: "refused" in one.mbpoll().stderr)
    assert one.status()["verdict"] == "fault"


def test_commands_say_when_no_watch_runs_and_reach_one_that_was_killed_and_restarted(station: Start) -> None:
    one = station()
    one.command("silence", "1d")
    one.watch.process.kill()
    one.watch.process.wait()
    assert "no watch is running" in corehum("status", "--log", one.folder / "t1.jsonl").stderr
    assert "with its unit" in corehum("silence", "30", "--log", one.folder / "t1.jsonl").stderr
    station()
    wait_until(lambda: "SILENCED" in corehum("status", "--log", one.folder / "t1.jsonl").stdout)


def test_an_accelerometer_is_recorded_learnt_and_watched_on_all_axes(
    watch: Callable[..., Watch], plan: Path, tmp_path: Path
) -> None:
    """A folder stands in for the driver's attributes, and a named pipe for its device."""
    device, pipe = tmp_path / "iio:device0", tmp_path / "dev/iio:device0"
    attributes = {f"scan_elements/in_{name}_en": "1" for name in ("accel_x", "accel_y", "accel_z", "timestamp")}
    attributes |= {"scan_elements/in_accel_x_type": "be:s12/16>>4", "sampling_frequency": "1", "buffer/enable": "0"}
    for name, value in attributes.items():
        (device / name).parent.mkdir(parents=True, exist_ok=True)
        (device / name).write_text(value + "\n")
    printed = subprocess.check_output([PACKAGING / "iio-accelerometer", device, str(RATE)], text=True)
    assert [(device / name).read_text()[0] for name in attributes if "_en" in name] == list("1110")
    (tmp_path / "t1.toml").write_text(f"""
        alarms.sensor = {{ raise_seconds = 3, clear_seconds = 3 }}
        [[sensor]]
        name = "microphone"
        plan = "{plan}"
        input = {{ file = "-", format = "s16le", rate = {RATE} }}
        alarms.sensor.raise_seconds = 999
        [[sensor]]
        name = "tank"
        {printed.replace("/dev/", "dev/")}
    """)

    def axes(z: np.ndarray) -> bytes:
        seconds = len(z) // RATE
        return np.stack([hum(seconds, seed=3), hum(seconds, seed=4) // 2, z // 2 + 16000], 1).astype(">i2").tobytes()

    pipe.parent.mkdir()
    pipe.write_bytes(axes(hum(40)))
    assert "40.0 s" in corehum("record", "--config", "t1.toml", "--sensor", "tank", "-o", "t.wav", cwd=tmp_path).stdout
    assert corehum("baseline", "t.wav", "-o", "tank.plan", cwd=tmp_path).returncode == 0
    pipe.unlink()

    one = watch(source=("--config", "t1.toml"), plan="tank.plan")
    one.feed(faulty(12))
    assert [(alarm["sensor"], alarm["kind"]) for alarm in one.wait_for("alarm", 2)] == [
        ("microphone", "fault"),
        ("tank", "sensor"),
    ]
    os.mkfifo(pipe)
    pipe.write_bytes(axes(faulty(12)))
    assert "(750 Hz)" in (observed := one.wait_for("alarm", 3)[2]["observed"]) and "on channel 3" in observed
    assert changes(one.events())[2:4] == [("clear", "sensor"), ("alarm", "fault")]
    one.terminate()


def test_a_replay_can_keep_a_pace_and_opens_only_the_ports_of_its_flags(
    watch: Callable[..., Watch], tmp_path: Path
) -> None:
    hum(600).tofile(tmp_path / "day.raw")
    (tmp_path / "t1.toml").write_text("modbus.listen = 0")
    one = watch(
        "--speed",
        2,
        "--config",
        "t1.toml",
        "--listen",
        0,
        source=("--input", "day.raw", "--format", "s16le", "--rate", RATE),
    )
    one.wait_for("window", 3)
    one.terminate()
    notices = str(one.events("notice"))
    assert "ports stay shut" in notices and "http://127.0.0.1:" in notices and "Modbus" not in notices
    assert one.events("stop")[0]["reason"] == "asked" and len(one.events("window")) < 100
