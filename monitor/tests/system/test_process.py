"""Signals, stalls, a full disk, the watchdog and the terminal."""

import json
import os
import pty
import resource
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import COREHUM, RATE, changes, corehum, faulty, hum, read_log, wait_until, write_wav


def test_windows_are_those_of_run_from_a_file_and_from_a_pipe(plan, watch, tmp_path):
    recording = write_wav(tmp_path / "hum.wav", faulty(4)[:-1234])
    expected = [json.loads(line) for line in corehum("run", plan, recording, "--json").stdout.splitlines()]
    replay, piped = watch(source=("--input", recording)), watch(source=("--input", "-"))
    piped.process.stdin.write(recording.read_bytes())
    for one, name in [(replay, str(recording)), (piped, "-")]:
        one.finish()
        assert len(expected) == 4
        assert one.events("window") == [{**line, "event": "window", "file": name} for line in expected]


def test_a_stalled_pipe_raises_an_alarm_no_window_spans_it_and_sigterm_stops_cleanly(watch, tmp_path):
    one = watch("--log", "log", "--raise-after", 3, "--clear-after", 3)
    one.feed(hum(2), faulty(1)[: RATE // 2])
    assert one.wait_for("alarm")[0]["status"] == "stalled"
    one.feed(hum(5))
    assert [window["label"] for window in one.wait_for("window", 7)] == ["normal"] * 7
    one.terminate()
    log = read_log(tmp_path / "log")
    assert changes(log) == [("alarm", "sensor"), ("clear", "sensor")]
    assert (log[-1]["event"], log[-1]["windows"], len(one.events("gap"))) == ("stop", 7, 1)


def test_the_log_survives_kill_9(watch, tmp_path):
    # How many files are filled depends on how late each kill falls, so there is room for the whole signal.
    log = "log = { file = 'log', file_megabytes = 0.005, old_files = 999 }"
    (tmp_path / "fast.toml").write_text(f"heartbeat_seconds = 1\n{log}")
    printed = []
    for seconds in (11, 23, 37):
        one = watch("--config", "fast.toml")
        one.feed(hum(21), faulty(seconds + 5))
        one.wait_for("alarm")
        one.process.kill()
        one.process.wait()
        printed += one.events("alarm")
    logged = [record for file in tmp_path.glob("log*") if file.is_file() for record in read_log(file)]
    alarms = [record for record in logged if record["event"] == "alarm"]
    assert sorted(alarms, key=lambda alarm: alarm["id"]) == printed
    assert {record["id"] for record in logged if record["event"] == "clear"} == {alarm["id"] for alarm in printed[:2]}
    result = corehum("report", tmp_path / "log", "-o", tmp_path / "page.html")
    assert ("3 alarms" in result.stdout, result.stderr) == (True, "")


def test_a_disk_that_fills_mid_line_loses_no_record_once_it_has_room(watch, tmp_path):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, resource.RLIM_INFINITY))

    one = watch("--log", "log", preexec_fn=fill_the_disk, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    one.feed(faulty(12))
    next(line for line in one.process.stdout if b"is not saved" in line)
    assert changes(read_log(tmp_path / "log")) == []
    assert list((tmp_path / "log-evidence").iterdir()) == []

    resource.prlimit(one.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    next(line for line in one.process.stdout if b"the journal is being written again" in line)
    one.process.kill()
    one.process.wait()
    two = watch("--log", "log")
    two.feed(hum(22))
    two.finish()
    assert changes(read_log(tmp_path / "log")) == [("alarm", "fault"), ("clear", "fault")]


@pytest.mark.parametrize("reader", ["stops", "leaves"])
def test_the_reader_of_the_output_holds_up_neither_alarms_nor_sigterm(watch, broker, tmp_path, reader):
    outlets = ("--log", "log", "--mqtt", broker.url, "--name", "t1")
    one = watch(*outlets, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if reader == "leaves":
        one.process.stdout.close()
    one.feed(*[hum(100)] * 8, faulty(12))
    assert changes(broker.alarms("t1", 1)) == [("alarm", "fault")]
    one.terminate()
    log = read_log(tmp_path / "log")
    assert (changes(log), log[-1]["event"], log[-1]["reason"]) == ([("alarm", "fault")], "stop", "asked")


def test_a_log_that_hangs_holds_up_neither_the_broker_nor_the_console(watch, broker, tmp_path):
    os.mkfifo(tmp_path / "log")
    (tmp_path / "fast.toml").write_text("heartbeat_seconds = 1\nmqtt.outbox = 'journal'")
    one = watch("--config", "fast.toml", "--log", "log", "--mqtt", broker.url, "--name", "t1")
    one.feed(hum(300), faulty(12))
    assert broker.alarms("t1", 1) == one.wait_for("alarm")
    one.terminate()
    one.wait_for_notice("the log has not taken 1")


@pytest.fixture
def manager(tmp_path_factory):
    """The socket on which systemd would listen."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path_factory.mktemp("systemd") / "notify"))
        manager.settimeout(30)
        yield manager


def test_the_watchdog_is_fed_while_nothing_comes(watch, manager):
    watch(env={**os.environ, "NOTIFY_SOCKET": manager.getsockname()})
    assert [manager.recv(100).split() for _ in range(2)] == [[b"READY=1", b"WATCHDOG=1"], [b"WATCHDOG=1"]]


def test_the_watchdog_goes_hungry_when_analysis_stops_and_the_unit_acts_on_it(watch, manager, tmp_path):
    # Nobody reads the output, and a replay waits for its reader.
    source = ("--input", write_wav(tmp_path / "hum.wav", hum(900)))
    one = watch(source=source, env={**os.environ, "NOTIFY_SOCKET": manager.getsockname()}, stdout=subprocess.PIPE)
    manager.recv(100)
    manager.settimeout(3)
    with pytest.raises(TimeoutError):
        for _ in range(30):
            manager.recv(100)
    assert one.process.poll() is None
    one.terminate()

    unit = (Path(__file__).parents[3] / "packaging/systemd/corehum.service").read_text().splitlines()
    assert {"Type=notify", "WatchdogSec=60", "Restart=always"} <= set(unit)


def test_nothing_is_opened_or_written_unless_asked(watch, tmp_path):
    one = watch()
    one.feed(faulty(12))
    one.wait_for("alarm")
    folder = f"/proc/{one.process.pid}/fd"
    assert [os.readlink(f"{folder}/{name}") for name in os.listdir(folder) if int(name) > 2] == []
    assert list(tmp_path.iterdir()) == [one.output]


def test_only_the_user_can_read_what_a_microphone_heard(watch, tmp_path):
    options = {"cwd": tmp_path, "umask": 0o022}
    write_wav(tmp_path / "day.wav", faulty(12))
    watch("--log", "log", "--save-audio", source=("--input", "day.wav"), umask=0o022).finish()
    corehum("record", "--input", "day.wav", "-o", "take.wav", **options)
    user = os.getuid() or 1234
    corehum("report", "log", "-o", "page.html", env={**os.environ, "SUDO_UID": str(user)}, **options)
    files = [*(tmp_path / "log-evidence").iterdir(), tmp_path / "take.wav", page := tmp_path / "page.html"]
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 4 and page.stat().st_uid == user

    page.chmod(0o644)
    assert corehum("report", "log", "-o", page, **options).returncode == 0 and page.stat().st_mode & 0o777 == 0o644


def test_a_terminal_shows_a_live_status_and_a_closed_pipe_ends_quietly(plan, tmp_path):
    command = [COREHUM, "watch", plan, "--input", write_wav(tmp_path / "hum.wav", faulty(600))]
    screen, terminal = pty.openpty()
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env={"TERM": "xterm"}) as process:
        shown = bytearray()
        wait_until(lambda: shown.extend(os.read(screen, 1 << 16)) or b"600 windows" in shown)
    assert b"abnormal (score" in shown and b"ALARM  abnormal, score" in shown

    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert b"error" not in process.stderr.read()
    assert process.returncode == 0


def test_mistakes_in_the_settings_name_their_line(plan, tmp_path):
    for text, words in [
        ("[alarms]\nraise_second = 3", "line 2: unknown key `raise_second`"),
        ("\n\nalarms.clear_seconds = -1", "line 3: expected a number above 0"),
        ("mains = 55", "line 1: the mains is 50 or 60 Hz"),
    ]:
        (tmp_path / "settings.toml").write_text(text)
        result = corehum("watch", plan, "--config", tmp_path / "settings.toml")
        assert result.returncode == 1 and words in result.stderr, result.stderr
