"""Against a real Mosquitto, which each test starts on loopback."""

import getpass
import json
import os
import shutil
import socket
import subprocess

import paho.mqtt.client as mqtt
import pytest
from conftest import changes, faulty, hum, wait_until

MOSQUITTO = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
PASSWORD = "correct horse"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Broker:
    """Has an open port, and TLS ports for a password and for a certificate. A subscription outlives restarts."""

    def __init__(self, folder):
        self.folder, self.port, self.tls_port = folder, free_port(), free_port()
        self.certificate_port = free_port()
        self.url, self.heard = f"mqtt://127.0.0.1:{self.port}", []
        for name, extra in [
            ("ca", ""),
            ("stranger", ""),
            ("client", "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"),
            (
                "server",
                "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
            ),
        ]:
            request = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
            command = f"{request} -keyout {name}.key -out {name}.pem {extra}"
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "accounts", "pi", PASSWORD], check=True)
        lines = [
            *["per_listener_settings true", f"user {getpass.getuser()}"],
            *["persistence true", f"persistence_location {folder}/"],
            *[f"listener {self.port} 127.0.0.1", "allow_anonymous true"],
            *[f"listener {self.tls_port} 127.0.0.1", f"password_file {folder}/accounts"],
            *[f"certfile {folder}/server.pem", f"keyfile {folder}/server.key"],
            *[
                f"listener {self.certificate_port} 127.0.0.1",
                "require_certificate true",
                "use_identity_as_username true",
            ],
            *[f"cafile {folder}/ca.pem", f"certfile {folder}/server.pem", f"keyfile {folder}/server.key"],
        ]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self.operator = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, "operator", clean_session=False)
        self.operator.on_message = lambda _client, _data, message: self.heard.append(message)

    def start(self):
        self.process = subprocess.Popen([MOSQUITTO, "-c", self.folder / "mosquitto.conf"])
        wait_until(self.accepts)
        subscribed = []
        self.operator.on_subscribe = lambda *_: subscribed.append(True)
        self.operator.connect("127.0.0.1", self.port)
        self.operator.subscribe("corehum/#", qos=2)
        self.operator.loop_start()
        wait_until(lambda: subscribed)

    def accepts(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.operator.disconnect()
        self.operator.loop_stop()
        self.process.terminate()
        self.process.wait()

    def messages(self, topic):
        return [json.loads(message.payload) for message in self.heard if message.topic == f"corehum/{topic}"]

    def alarms(self, name, count):
        """Waits for `count` alarms and clears, of which QoS 1 may deliver some twice."""

        def distinct():
            return list({(record["id"], record["event"]): record for record in self.messages(f"{name}/alarm")}.values())

        wait_until(lambda: len(distinct()) >= count)
        return distinct()

    def wait_for_status(self, name, status):
        wait_until(lambda: self.messages(f"{name}/status")[-1:] == [status])


@pytest.fixture
def broker(tmp_path):
    (tmp_path / "broker").mkdir()
    broker = Broker(tmp_path / "broker")
    broker.start()
    yield broker
    broker.stop()


def test_alarms_raised_while_the_broker_restarts_arrive_in_order(broker, watch):
    one = watch("--mqtt", broker.url, "--name", "t1")
    one.feed(faulty(12))
    broker.wait_for_status("t1", {"online": True, "active": [{"kind": "fault", "label": "abnormal"}]})
    broker.stop()
    one.feed(hum(22), faulty(12), hum(22))
    one.wait_for("clear", 2)
    broker.start()
    one.finish()
    sent = [record for record in one.events() if record["event"] in ("alarm", "clear")]
    assert broker.alarms("t1", len(sent)) == sent
    assert changes(sent) == [("alarm", "fault"), ("clear", "fault")] * 2
    assert {message.qos for message in broker.heard if message.topic.endswith("alarm")} == {1}
    broker.wait_for_status("t1", {"online": False, "expected": True, "active": []})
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
    wait_until(lambda: not any((tmp_path / "log-outbox").iterdir()))


def test_the_retained_status_keeps_an_alarm_through_a_reboot_until_it_clears(broker, watch):
    alarmed = {"online": True, "active": [{"kind": "fault", "label": "abnormal"}]}
    died = {"online": False, "expected": False}
    first = watch("--mqtt", broker.url, "--name", "t1", "--log", "log")
    first.feed(faulty(12))
    [raised] = first.wait_for("alarm")
    broker.wait_for_status("t1", alarmed)
    first.process.kill()
    broker.wait_for_status("t1", died)

    second = watch("--mqtt", broker.url, "--name", "t1", "--log", "log")
    broker.wait_for_status("t1", alarmed)
    assert broker.messages("t1/status")[-2:] == [died, alarmed]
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
    assert broker.messages("t2/status") == [{"online": True, "active": []}]


@pytest.mark.parametrize(
    ("authority", "in_file", "in_environment", "outcome"),
    [
        ("ca", PASSWORD, "", "connected"),
        ("ca", "outdated", PASSWORD, "connected"),
        ("ca", "outdated", "", "NotAuthorized"),
        ("stranger", PASSWORD, "", "UnknownIssuer"),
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
    files = "ca_file = 'ca.pem'\ncertificate_file = 'client.pem'\nkey_file = 'client.key'"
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
            one.finish()
    # The client was still waiting for its first answer when the last window was done.
    [notice] = [notice["message"] for notice in one.events("notice") if "broker" in notice["message"]]
    assert "has not taken 10" in notice
