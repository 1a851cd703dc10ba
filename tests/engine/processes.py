"""Real processes on the loopback address: commands, the cluster of docker-compose.yml, and an object store."""

import contextlib
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
import urllib.request

import psutil
import pyspark
import pytest
import yaml

from tests.places import BIN, ROOT

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
ENVIRONMENT = {"SPARK_HOME": pyspark.__path__[0], "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
OFFLINE = {"AWS_EC2_METADATA_DISABLED": "true"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


@contextlib.contextmanager
def running(command, log, cwd=ROOT, **environment):
    """A process with its output in `log`. It and its descendants are ended afterwards."""
    environment = os.environ | ENVIRONMENT | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | environment
    with log.open("w") as output:
        process = psutil.Popen(
            list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, cwd=cwd, env=environment
        )
    try:
        yield process
    finally:
        for member in [*descendants(process), process]:
            with contextlib.suppress(psutil.Error):
                member.kill()
        process.wait()


def run(command, log, status=0, **options):
    with running(command, log, **options) as process:
        assert process.wait() == status, log.read_text()[-3000:]
    return log.read_text()


def unprivileged():
    """The start of a command that obeys file permissions. Root ignores them unless it gives up that right."""
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("as root, needs setpriv")
    return ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []


def descendants(process, containing=""):
    found = []
    with contextlib.suppress(psutil.Error):
        for child in process.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                found += [child] * (containing in " ".join(child.cmdline()))
    return found


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Cluster(contextlib.ExitStack):
    """The services' own commands, with loopback for each host name, free ports, and a folder for the volume."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.ports = folder, {"7077": free_port(), "8080": free_port()}
        self.url = f"spark://127.0.0.1:{self.ports['7077']}"

    def command(self, service):
        text = re.sub(r"(--host |//|host=)(master|demo)\b", r"\g<1>127.0.0.1", COMPOSE[service]["command"])
        text = re.sub(r"\b(7077|808\d)\b", lambda port: str(self.ports.get(port[0]) or free_port()), text)
        return shlex.split(
            text.replace("/tmp/work", f"{self.folder}/work-{free_port()}").replace(" /shared", f" {self.folder}")
        )

    def start(self):
        self.enter_context(
            running(self.command("master"), self.folder / "master.log", **COMPOSE["master"]["environment"])
        )
        until(lambda: self._workers() is not None)
        self.workers = [  # speculation needs two host names
            self.enter_context(
                running(
                    [*(words := self.command("worker"))[:2], "--host", host, *words[2:]],
                    self.folder / f"{host}.log",
                    **OFFLINE,
                )
            )
            for host in ("127.0.0.1", "localhost")
        ]
        until(lambda: self._workers() == 2)
        return self

    def submit(self, *arguments, settings=(), script=ROOT / "jobs/sweep.py"):
        options = [
            part
            for setting in ("spark.driver.host=127.0.0.1", "spark.ui.enabled=false", *settings)
            for part in ("--conf", setting)
        ]
        return ["spark-submit", "--master", self.url, *options, script, *arguments]

    def _workers(self):
        with (
            contextlib.suppress(OSError, ValueError),
            urllib.request.urlopen(f"http://127.0.0.1:{self.ports['8080']}/json/") as reply,
        ):
            return json.load(reply)["aliveworkers"]
        time.sleep(0.2)
        return None


class ObjectStore(contextlib.ExitStack):
    """moto's S3-compatible server, with one bucket."""

    secret = "hush-hush-secret"

    def __init__(self, folder):
        super().__init__()
        self.folder, self.port = folder, free_port()

    def start(self):
        boto3 = pytest.importorskip("boto3", reason="needs moto, an S3-compatible server")
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", self.port]
        self.enter_context(running(command, self.folder / "server.log", **OFFLINE))
        until(self._is_listening)
        self.client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=f"http://127.0.0.1:{self.port}",
            aws_access_key_id="someone",
            aws_secret_access_key=self.secret,
        )
        self.client.create_bucket(Bucket="bucket")
        return self

    def uri(self, name):
        options = f"endpoint_override=127.0.0.1:{self.port}&scheme=http&region=us-east-1"
        return f"s3://someone:{self.secret}@bucket/{name}?{options}"

    def keys(self, prefix):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket="bucket", Prefix=prefix)
        return [item["Key"] for page in pages for item in page.get("Contents", ()) if not item["Key"].endswith("/")]

    def download(self, name, folder):
        for key in self.keys(f"{name}/"):
            (file := folder / key.removeprefix(f"{name}/")).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(self.client.get_object(Bucket="bucket", Key=key)["Body"].read())

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
