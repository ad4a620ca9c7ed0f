"""A real Mosquitto on loopback, and an operator who hears all that it is told."""

import getpass
import json
import re
import shutil
import socket
import subprocess
from pathlib import Path

import paho.mqtt.client as mqtt
from harness import wait_until

MOSQUITTO = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
PASSWORD = "correct horse"
GIVEN_PORTS = set()


def free_port():
    """Never the same one twice, as the system would give it until somebody listens there."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        if port not in GIVEN_PORTS:
            GIVEN_PORTS.add(port)
            return port


def recipe():
    """The manual's commands for making certificates, for a broker on loopback."""
    manual = (Path(__file__).parents[3] / "docs/integration.md").read_text()
    commands = "\n".join(re.findall(r"^    (openssl .*)$", manual.replace("\\\n", ""), re.MULTILINE))
    return commands.replace("DNS:broker.example", "IP:127.0.0.1,IP:::1")


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


class Broker:
    """Has an open port, one with an ACL, and TLS ports. A subscription outlives restarts."""

    def __init__(self, folder):
        self.folder, self.port, self.tls_port = folder, free_port(), free_port()
        self.certificate_port = free_port()
        self.url, self.heard = f"mqtt://127.0.0.1:{self.port}", []
        self.ipv6_port, self.restricted_port = free_port(), free_port()
        subprocess.run(["bash", "-ec", recipe()], cwd=folder, check=True, capture_output=True)
        self.allow("corehum/+/status")
        subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "accounts", "pi", PASSWORD], check=True)
        lines = [
            *["per_listener_settings true", f"user {getpass.getuser()}"],
            *[
                "log_type error",
                "set_tcp_nodelay true",
                "max_queued_messages 0",
                "persistence true",
                f"persistence_location {folder}/",
            ],
            *[f"listener {self.port} 127.0.0.1", "allow_anonymous true"],
            *[f"listener {self.tls_port} 127.0.0.1", f"password_file {folder}/accounts"],
            *[f"certfile {folder}/broker.pem", f"keyfile {folder}/broker.key"],
            *[
                f"listener {self.certificate_port} 127.0.0.1",
                "require_certificate true",
                "use_identity_as_username true",
            ],
            *[f"cafile {folder}/ca.pem", f"certfile {folder}/broker.pem", f"keyfile {folder}/broker.key"],
            *[f"listener {self.restricted_port} 127.0.0.1", "allow_anonymous true", f"acl_file {folder}/acl"],
        ]
        if has_ipv6():
            lines += [f"listener {self.ipv6_port} ::1", "allow_anonymous true"]
            lines += [f"certfile {folder}/broker.pem", f"keyfile {folder}/broker.key"]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self.operator = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, "operator", clean_session=False)
        self.operator.on_message = lambda _client, _data, message: self.heard.append(message)

    def allow(self, topics):
        (self.folder / "acl").write_text(f"topic readwrite {topics}\n")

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

    def flush(self):
        """Waits until the operator has heard all that the broker has taken so far."""
        token = str(len(self.heard))
        self.operator.publish("corehum/flush", token, qos=1)
        wait_until(lambda: int(token) in self.messages("flush"))

    def messages(self, topic):
        return [json.loads(message.payload) for message in self.heard if message.topic == f"corehum/{topic}"]

    def alarms(self, name, count):
        """Waits for `count` alarms and clears, of which QoS 1 may deliver some twice."""

        def distinct():
            return list({(record["id"], record["event"]): record for record in self.messages(f"{name}/alarm")}.values())

        wait_until(lambda: len(distinct()) >= count)
        return distinct()

    def wait_for_status(self, name, status):
        """Waits for a status that has these keys among its own, and returns it."""

        def latest():
            return [one for one in self.messages(f"{name}/status")[-1:] if one | status == one]

        return wait_until(latest)[0]
