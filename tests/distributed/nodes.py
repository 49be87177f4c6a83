"""A Ray cluster of two nodes and an S3 server, started as an operator would, in namespaces that have only loopback.

Run as a program, this is the namespaces' first process, so nothing in them outlives it.
"""

import fcntl
import os
import secrets
import signal
import socket
import struct
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

HEAD, SECOND = "127.0.0.1", "127.0.0.2"
RAY_PORT, S3_PORT, BUCKET = 6390, 9000, "bucket"
UNSHARE = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_HIDE = 'while [ "$1" != -- ]; do mount -t tmpfs hidden "$1" || exit; shift; done; shift; exec "$@"'


def refusal():
    """Why this machine cannot hold the cluster, if it cannot."""
    try:
        return subprocess.run([*UNSHARE, "true"], capture_output=True, text=True).stderr.strip()
    except FileNotFoundError:
        return "unshare is not installed"


@contextmanager
def two_nodes(folder, hidden):
    """Gives the words to put before a command to run it on the head node. The second node cannot see `hidden`."""
    from huggingface_hub.constants import HF_HOME

    variables = {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": secrets.token_hex(8),
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "GLOO_SOCKET_IFNAME": "lo",
        "HF_HOME": HF_HOME,
        "HF_HUB_OFFLINE": "1",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",
    }
    with_variables = ["env", *(f"{name}={value}" for name, value in variables.items())]
    folder.mkdir()
    command = [*UNSHARE, *with_variables, sys.executable, "-P", __file__, *map(str, hidden)]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True) as outer,
    ):
        try:
            assert outer.stdout.readline() == "ready\n", (folder / "log").read_text()
            (first,) = psutil.Process(outer.pid).children()
            # Entering a mount namespace changes folder, unless told the one that the caller has.
            yield ["nsenter", f"--target={first.pid}", "--net", "--pid", "--mount", "--wd=.", *with_variables]
        finally:
            outer.kill()


def _start_node(address, *options, wrapper=()):
    home = Path(address).resolve()
    home.mkdir()
    # Ray asks cloud providers' metadata services about the host unless its home folder holds this file.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    environ = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environ |= {"HOME": str(home), "TEST_NODE": address, "PYTHONUNBUFFERED": "1"}
    ray = [Path(sys.executable).with_name("ray"), "start", "--block", f"--node-ip-address={address}"]
    command = [*wrapper, *ray, "--num-cpus=1", "--num-gpus=0", "--object-store-memory=500000000", *options]
    with (home / "log").open("w") as log:
        node = subprocess.Popen(command, cwd=home, env=environ, stdout=log, stderr=log)
    while "Ray runtime started" not in (said := (home / "log").read_text()):
        assert node.poll() is None, said
        time.sleep(0.2)


def _serve(hidden):
    import boto3
    from moto.server import ThreadedMotoServer

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    ThreadedMotoServer(HEAD, S3_PORT, verbose=False).start()
    boto3.client("s3", endpoint_url=f"http://{HEAD}:{S3_PORT}").create_bucket(Bucket=BUCKET)
    # Ray's sockets need a short path. Each node gets its own folder there, which ends with the namespace.
    sockets = "/dev/shm"
    subprocess.run(["mount", "-t", "tmpfs", "private", sockets], check=True)
    _start_node(HEAD, "--head", f"--port={RAY_PORT}", "--include-dashboard=false", f"--temp-dir={sockets}/ray")
    hiding = ["unshare", "--mount", "sh", "-c", _HIDE, "sh", sockets, *hidden, "--"]
    _start_node(SECOND, f"--address={HEAD}:{RAY_PORT}", wrapper=hiding)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print("ready", flush=True)
    signal.pause()


if __name__ == "__main__":
    _serve(sys.argv[1:])
