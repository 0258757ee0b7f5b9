"""A deployment on one machine, set up from the files in deploy/.

Redis, S3, `dask scheduler`, two `dask worker`s, the pruner and the driver are separate processes.
"""

import json
import os
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest
import s3fs

from cache_runs import AMORTILP, BY_THE_CACHE, check_answers, family_of, running, write_corpus
from servers import free_port, wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"
DASK = (sys.executable, "-m", "dask")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def s3_settings(endpoint):
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "FSSPEC_S3_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }


def dask_settings(secrets, folder):
    config = folder / "dask.yaml"
    deployed = (DEPLOY / "dask.yaml").read_text()
    config.write_text(deployed.replace("/etc/amortilp", str(secrets)))
    return {"DASK_CONFIG": str(config), "DASK_TEMPORARY_DIRECTORY": str(folder)}


def gets_an_answer(address, certificate=None):
    """Dask greets whoever it lets in."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if certificate:
        context.load_cert_chain(certificate)
    with socket.create_connection(("127.0.0.1", urlsplit(address).port), 60) as connection:
        try:
            with context.wrap_socket(connection) as secured:
                return bool(secured.recv(1))
        except (ssl.SSLError, ConnectionError):
            return False


@pytest.fixture
def deployment(tmp_path, start_redis, monkeypatch):
    secrets, s3_port = tmp_path / "secrets", free_port()
    subprocess.run([DEPLOY / "make-secrets.sh", secrets], check=True, capture_output=True)
    redis = start_redis("--include", secrets / "redis.conf")
    url = (secrets / "amortilp.env").read_text().strip().partition("=")[2]
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    endpoint = f"http://127.0.0.1:{s3_port}"
    for name, value in s3_settings(endpoint).items():
        monkeypatch.setenv(name, value)
    environment = os.environ | dask_settings(secrets, tmp_path)
    environment["AMORTILP_CACHE"] = url.replace("redis:6379", f"127.0.0.1:{redis.port}")

    def start(name, *command):
        return stack.enter_context(running(command, tmp_path / f"{name}.log", environment))

    def log(name):
        return (tmp_path / f"{name}.log").read_text()

    with ExitStack() as stack:
        file = ("--scheduler-file", tmp_path / "scheduler.json")
        start("s3", sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", s3_port)
        dask = [
            start("dask", *DASK, "scheduler", "--protocol", "tls", "--port", 0, *file, *LOOPBACK)
        ]
        for name in ("worker1", "worker2"):
            dask.append(start(name, *DASK, "worker", "--nthreads", 1, *file, *LOOPBACK))
        wait_until(lambda: "Running on" in log("s3"), "S3 is up")
        wait_until(lambda: log("dask").count("Register worker") == 2, "both workers have joined")
        yield SimpleNamespace(
            start=start,
            log=log,
            dask=dask,
            scheduler=json.loads(file[1].read_text())["address"],
            password=url.partition("://:")[2].partition("@")[0],
            s3=s3fs.S3FileSystem(endpoint_url=endpoint, skip_instance_cache=True),
        )


def test_a_cluster_solves_from_s3_to_s3_beside_a_pruner(deployment, tmp_path):
    start, log, s3 = deployment.start, deployment.log, deployment.s3
    optima = write_corpus(tmp_path / "corpus", 1200)
    s3.mkdir("bucket")
    s3.put(str(tmp_path / "corpus"), "bucket/corpus", recursive=True)
    on_cluster = ("--scheduler", deployment.scheduler)

    def solve(name):
        command = ["solve", "s3://bucket/corpus", f"s3://bucket/{name}", "--part-rows", 100]
        assert start(name, *AMORTILP, *command, *BY_THE_CACHE, *on_cluster).wait(300) == 0, log(
            name
        )
        s3.invalidate_cache()
        s3.get(f"bucket/{name}", str(tmp_path / name), recursive=True)
        check_answers(tmp_path / name, optima)
        return json.loads((tmp_path / name / "_report.json").read_text())

    def has_pruned():
        rounds = map(json.loads, log("pruner").rpartition("\n")[0].splitlines())
        return any(each["redundant"] for each in rounds)

    start("pruner", *AMORTILP, "prune", "--every", "0.5s", "--json", *on_cluster)
    cold = solve("cold")
    wait_until(has_pruned, "the pruner has removed something")
    warm = solve("warm")
    assert cold["run"]["workers"] == 2 and cold["run"]["warnings"] == []
    assert warm["solver_instances"] < cold["solver_instances"] / 2

    for path in tmp_path.rglob("*"):
        if path.is_file() and path.parent.name != "secrets":
            assert deployment.password.encode() not in path.read_bytes(), path
    sockets = [
        each
        for process in deployment.dask
        for member in family_of(process)
        for each in member.net_connections()
    ]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert gets_an_answer(deployment.scheduler, tmp_path / "secrets" / "dask.pem")
    assert not gets_an_answer(deployment.scheduler)
