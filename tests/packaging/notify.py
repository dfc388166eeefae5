"""Plays systemd's part: the hub must say when it is ready, outlast SIGHUP, and say when it stops."""

import os
import pathlib
import signal
import socket
import subprocess
import sys
import urllib.request

with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
pathlib.Path("consign.toml").write_text(f'[api]\nlisten = "127.0.0.1:{port}"\n')

manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
manager.bind("notify")
manager.settimeout(60)
hub = subprocess.Popen(
    [sys.argv[1], "serve", "--data", "data", "--config", "consign.toml", "--shards", "1"],
    env={**os.environ, "NOTIFY_SOCKET": os.path.abspath("notify")},
)
client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
try:
    assert manager.recv(256).strip() == b"READY=1"
    client.open(f"http://127.0.0.1:{port}/readyz", timeout=30)
    hub.send_signal(signal.SIGHUP)
    client.open(f"http://127.0.0.1:{port}/readyz", timeout=30)
    hub.terminate()
    assert manager.recv(256).strip() == b"STOPPING=1"
    assert hub.wait(60) == 0
finally:
    hub.kill()
