"""Slow and malformed clients on both of a watch's own ports, while its signal comes in real time."""

import random
import socket
import struct
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest
from harness import RATE, changes, faulty, hum, read_log, wait_until
from station import Station

CLIENTS = 200
SECONDS = 14
READ = struct.pack(">HHHBBHH", 1, 0, 6, 1, 4, 0, 125)
# What a client sends: its start at once, and the rest by a byte each second. None reads its answers.
HABITS = {
    "web": [
        (b"", b""),
        (b"", b"GET /status.json HTTP/1.1\r\nHost: t1\r\n"),
        (b"GET / HTTP/1.1\r\n" + b"Cookie: 0123456789\r\n" * 2_000, b""),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n", b"0" * SECONDS),
        (b"GET / HTTP/1.1\r\n\r\n" * 50, b""),
        (random.Random(1).randbytes(500), b""),
    ],
    "modbus": [
        (b"", b""),
        (b"", READ),
        (struct.pack(">HHH", 1, 0, 65_535), b"0" * SECONDS),
        (struct.pack(">HHH", 1, 0, 200), b"0" * SECONDS),
        (READ * 2_000, b""),
        (random.Random(2).randbytes(500), b""),
    ],
}


def test_no_window_is_late_and_no_alarm_is_lost(
    station: Callable[..., Station], request: pytest.FixtureRequest
) -> None:
    one = station("--raise-after", 4, "--clear-after", 4)
    frames = np.stack([hum(SECONDS), np.concatenate([hum(2), faulty(5), hum(SECONDS - 7)])], axis=1)
    descriptors, delays = [], []
    with ExitStack() as sockets:

        def connect(port: int) -> socket.socket:
            return sockets.enter_context(socket.create_connection(("127.0.0.1", port), timeout=20))

        def poll(master: socket.socket) -> None:
            master.sendall(READ)
            assert len(master.makefile("rb").read(259)) == 259

        master, clients = connect(one.modbus_port), []
        poll(master)
        for second in range(SECONDS):
            began = time.monotonic()
            # They come a second time, while the alarm is up.
            for port, habits in [(one.web_port, HABITS["web"]), (one.modbus_port, HABITS["modbus"])] * (
                second in (0, 7)
            ):
                for number in range(CLIENTS):
                    start, rest = habits[number % len(habits)]
                    clients.append((connect(port), iter([start, *(bytes([byte]) for byte in rest)])))
                    clients[-1][0].setblocking(False)
            for client, parts in clients:
                with suppress(OSError):
                    client.send(next(parts, b""))
            fed = time.monotonic()
            one.watch.feed(frames[second * RATE :][:RATE])
            one.watch.wait_for("window", 2 * (second + 1))
            delays.append(time.monotonic() - fed)
            assert one.status()["name"] and one.registers(9, 1) == [2]
            poll(master)
            descriptors.append(len(list(Path(f"/proc/{one.watch.process.pid}/fd").iterdir())))
            time.sleep(max(0.0, began + 1 - time.monotonic()))

    wait_until(lambda: one.status()["sensors"][1]["windows"] == SECONDS)
    waits = [sensor["longest_delay_seconds"] for sensor in one.status()["sensors"]]
    print(f"longest delay: {max(delays):.3f} s from outside, {max(waits):.3f} s inside; {max(descriptors)} descriptors")
    # A window is late if the next one is due before it is done. Only the long checks have the machine to themselves.
    assert max(delays + waits) < 1 or not request.config.getoption("--long")
    assert max(descriptors) < 2 * 64 + 40
    assert changes(read_log(one.folder / "t1.jsonl")) == [("alarm", "fault"), ("clear", "fault")]
    assert one.watch.events("gap") == []
