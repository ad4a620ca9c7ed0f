"""Against a real Mosquitto, which each test starts on loopback."""

import hashlib
import os
import signal
import socket
import subprocess
import threading

import pytest
from harness import changes, corehum, faulty, hum, wait_until, write_wav
from mosquitto import PASSWORD, has_ipv6

ALARMED = {"online": True, "active": [{"kind": "fault", "label": "abnormal"}]}


def test_alarms_raised_while_the_broker_restarts_arrive_in_order(broker, watch):
    one = watch("--mqtt", broker.url, "--name", "t1")
    one.feed(faulty(12))
    broker.wait_for_status("t1", ALARMED)
    broker.stop()
    one.feed(hum(22), faulty(12), hum(22))
    one.wait_for("clear", 2)
    broker.start()
    one.finish()
    sent = [record for record in one.events() if record["event"] in ("alarm", "clear")]
    assert broker.alarms("t1", len(sent)) == sent
    assert changes(sent) == [("alarm", "fault"), ("clear", "fault")] * 2
    assert {message.qos for message in broker.heard if message.topic.endswith("alarm")} == {1}
    broker.wait_for_status("t1", {"online": False, "expected": False, "reason": "input_ended", "active": []})
    assert broker.messages("t1/heartbeat")


def test_alarms_outlive_a_monitor_that_is_killed_while_the_broker_is_down(broker, watch, tmp_path):
    broker.stop()
    first = watch("--mqtt", broker.url, "--name", "t1", "--log", "log")
    first.feed(faulty(12))
    raised = first.wait_for("alarm")
    first.process.kill()
    first.process.wait()
    broker.start()
    watch("--mqtt", broker.url, "--name", "t1", "--log", "log")
    assert broker.alarms("t1", 1)[0] == raised[0]
    wait_until(lambda: '"by":"broker"' in (tmp_path / "log-journal/alarms.journal").read_text())


def test_the_retained_status_keeps_an_alarm_through_a_reboot_until_it_clears(broker, watch):
    died = {"online": False, "expected": False}
    first = watch("--mqtt", broker.url, "--name", "t1", "--log", "log")
    first.feed(faulty(12))
    [raised] = first.wait_for("alarm")
    broker.wait_for_status("t1", ALARMED)
    first.process.kill()
    first.process.wait()
    broker.wait_for_status("t1", died)

    second = watch("--mqtt", broker.url, "--name", "t1", "--log", "log")
    [alarm] = broker.wait_for_status("t1", ALARMED)["alarms"]
    assert (alarm["id"], alarm["observed"]) == (raised["id"], raised["observed"])
    assert not broker.messages("t1/status")[-2]["online"]
    second.feed(faulty(12), hum(22))
    broker.wait_for_status("t1", {"online": True, "active": []})
    assert [(one["event"], one["id"]) for one in broker.alarms("t1", 2)] == [
        ("alarm", raised["id"]),
        ("clear", raised["id"]),
    ]


def test_a_fleet_shares_a_broker_and_a_dead_monitor_leaves_its_will(broker, watch):
    fleet = {name: watch("--mqtt", broker.url, "--name", name, "--raise-after", 999) for name in ("t1", "t2")}
    for name in fleet:
        broker.wait_for_status(name, {"online": True, "active": []})
    fleet["t1"].process.kill()
    broker.wait_for_status("t1", {"online": False, "expected": False})
    assert [status["online"] for status in broker.messages("t2/status")] == [True]


@pytest.mark.parametrize(
    ("authority", "in_file", "in_environment", "outcome"),
    [
        ("ca", PASSWORD, "", "connected"),
        ("ca", "outdated", PASSWORD, "connected"),
        ("ca", "outdated", "", "NotAuthorized"),
        ("t1", PASSWORD, "", "comes from no authority that is trusted"),
    ],
)
def test_tls_and_credentials(broker, watch, tmp_path, authority, in_file, in_environment, outcome):
    (tmp_path / "password").write_text(in_file + "\n")
    (tmp_path / "tls.toml").write_text(f"""
        name = "t1"
        log.file = "log"
        [mqtt]
        broker = "mqtts://127.0.0.1:{broker.tls_port}"
        ca_file = "broker/{authority}.pem"
        username = "pi"
        password_file = "password"
    """)
    one = watch("--config", "tls.toml", env={**os.environ, "COREHUM_MQTT_PASSWORD": in_environment})
    one.feed(faulty(12))
    one.wait_for_notice(outcome)
    one.finish()
    if outcome == "connected":
        assert broker.alarms("t1", 1) == one.events("alarm")
    else:
        one.wait_for_notice("has not taken 1")
    assert in_file not in (tmp_path / "log").read_text()


def test_a_client_certificate_stands_in_for_a_password(broker, watch, tmp_path):
    files = "ca_file = 'ca.pem'\ncertificate_file = 't1.pem'\nkey_file = 't1.key'"
    (tmp_path / "broker/tls.toml").write_text(f"[mqtt]\n{files}")
    watch("--config", "broker/tls.toml", "--name", "t1", "--mqtt", f"mqtts://127.0.0.1:{broker.certificate_port}")
    broker.wait_for_status("t1", {"online": True, "active": []})


def test_a_broker_that_never_answers_holds_up_no_window(watch):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        one = watch("--mqtt", f"mqtt://127.0.0.1:{mute.getsockname()[1]}", "--name", "t1")
        connection, _ = mute.accept()
        with connection:
            one.feed(*[faulty(12), hum(22)] * 5)
            one.wait_for("window", 170)
            one.finish(exit_code=1)
    # The client was still waiting for its first answer when the last window was done.
    assert not any("broker" in notice["message"] for notice in one.events("notice"))
    assert "has not taken 10 of the alarms and clears, and no journal keeps them" in one.events("stop")[0]["error"]


def test_an_alarm_that_the_acl_denies_waits_until_it_is_allowed(broker, watch):
    one = watch("--mqtt", f"mqtt://127.0.0.1:{broker.restricted_port}", "--name", "t1")
    one.feed(faulty(12))
    one.wait_for_notice("refuses corehum/t1/alarm (NotAuthorized)")
    broker.wait_for_status("t1", ALARMED)
    broker.allow("corehum/#")
    broker.process.send_signal(signal.SIGHUP)
    assert broker.alarms("t1", 1) == one.wait_for("alarm")
    one.terminate()
    broker.wait_for_status("t1", {**ALARMED, "online": False, "expected": True, "reason": "asked"})


def test_a_broker_without_mqtt_5_is_spoken_to_in_3_1_1(broker, watch):
    def copy(source, target):
        while data := source.recv(4096):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)

    with socket.create_server(("127.0.0.1", 0)) as older:
        older.settimeout(30)
        one = watch("--mqtt", f"mqtt://127.0.0.1:{older.getsockname()[1]}", "--name", "t1")
        with older.accept()[0] as refused:
            assert b"MQTT\x05" in refused.recv(4096)
            refused.sendall(b"\x20\x02\x00\x01")  # CONNACK: unacceptable protocol version
        with older.accept()[0] as client, socket.create_connection(("127.0.0.1", broker.port)) as server:
            relays = [threading.Thread(target=copy, args=ends) for ends in [(client, server), (server, client)]]
            [relay.start() for relay in relays]
            one.feed(faulty(12))
            assert broker.alarms("t1", 1) == one.wait_for("alarm")
            one.terminate()
            [relay.join() for relay in relays]
    one.wait_for_notice("connected with MQTT 3.1.1")


def test_a_replay_with_the_live_settings_says_nothing_unless_it_is_asked(plan, broker, watch, tmp_path):
    (tmp_path / "live.toml").write_text(f"name = 't1'\nmqtt.broker = '{broker.url}'")
    live = watch("--config", "live.toml", "--raise-after", 1, "--clear-after", 999)
    live.feed(faulty(2))
    broker.wait_for_status("t1", ALARMED)
    recording, heard = write_wav(tmp_path / "day.wav", hum(3)), len(broker.messages("t1/status"))
    replay = ("watch", plan, "--config", tmp_path / "live.toml", "--input")
    with recording.open() as redirected:
        for result in (corehum(*replay, recording), corehum(*replay, "-", stdin=redirected)):
            assert result.returncode == 0 and "the broker is not told" in result.stderr
    assert all(status["active"] for status in broker.messages("t1/status")[heard:])

    assert corehum(*replay, recording, "--mqtt", broker.url).returncode == 0
    broker.wait_for_status("t1", {"online": False, "expected": True, "active": []})
    live.terminate()
    assert sum("MQTT" in notice["message"] for notice in live.events("notice")) == 1


def test_sighup_reloads_the_plan_and_the_settings_or_keeps_both(plan, broker, watch, tmp_path):
    own, settings = tmp_path / "own.plan", tmp_path / "live.toml"
    own.write_bytes(plan.read_bytes())
    good = f"name = 't1'\nlog.file = 'log'\nmqtt.broker = '{broker.url}'\nalarms.sensor.raise_seconds = 999\n"
    settings.write_text(good)
    one = watch("--config", settings, plan=own)
    one.feed(faulty(12))
    first = broker.wait_for_status("t1", ALARMED)["fingerprint"]
    assert first == hashlib.sha256(own.read_bytes()).hexdigest()[:16]

    for spoilt, text, words in [(settings, "nmae = 1", "unknown key"), (own, "", "own.plan")]:
        settings.write_text(good)
        spoilt.write_text(text)
        one.process.send_signal(signal.SIGHUP)
        one.wait_for_notice(words)

    assert corehum("baseline", write_wav(tmp_path / "faulty.wav", faulty(60)), "-o", own).returncode == 0
    settings.write_text(good + "alarms.clear_seconds = 3")
    one.process.send_signal(signal.SIGHUP)
    [reload] = one.wait_for("reload")
    one.feed(faulty(5))
    clear = broker.alarms("t1", 2)[1]
    assert (clear["reason"], clear["fingerprint"]) == ("plan_changed", reload["fingerprint"])
    assert broker.wait_for_status("t1", {"active": []})["fingerprint"] == reload["fingerprint"] != first
    assert all(status["online"] for status in broker.messages("t1/status"))


def test_tls_reaches_an_ipv6_address(broker, watch, tmp_path):
    if not has_ipv6():
        pytest.skip("this machine has no IPv6 loopback")
    (tmp_path / "tls.toml").write_text("mqtt.ca_file = 'broker/ca.pem'")
    watch("--config", "tls.toml", "--name", "t1", "--mqtt", f"mqtts://[::1]:{broker.ipv6_port}")
    broker.wait_for_status("t1", {"online": True})


@pytest.mark.parametrize(
    ("extension", "words"),
    [("", "is X.509 version 1"), ("basicConstraints=CA:FALSE", "has no subjectAltName for 127.0.0.1")],
)
def test_a_flawed_certificate_is_refused_in_plain_words(plan, broker, watch, tmp_path, extension, words):
    """Mosquitto's own recipe signs without extensions, which makes version 1 before OpenSSL 3.2."""
    request = "openssl req -new -key broker.key -subj /CN=127.0.0.1"
    sign = "openssl x509 -req -CA ca.pem -CAkey ca.key -out broker.pem"
    command = f"{request} | {sign} {extension and f'-extfile <(echo {extension})'}; openssl x509 -text -in broker.pem"
    made = subprocess.run(["bash", "-ec", command], cwd=broker.folder, check=True, capture_output=True, text=True)
    if not extension and "Version: 1" not in made.stdout:
        pytest.skip("this OpenSSL makes no version 1 certificates")
    broker.stop()
    broker.start()
    (settings := broker.folder / "tls.toml").write_text("name = 't1'\n[mqtt]\nca_file = 'ca.pem'\n")
    arguments = ("--config", settings, "--mqtt", f"mqtts://127.0.0.1:{broker.tls_port}")
    watch(*arguments).wait_for_notice(words)

    settings.write_text(settings.read_text() + "certificate_file = 'broker.pem'\nkey_file = 't1.key'")
    refusal = corehum("watch", plan, *arguments, "--input", "-", input="").stderr
    assert ("t1.key: not the key of" if extension else f"broker.pem: the certificate {words}") in refusal
