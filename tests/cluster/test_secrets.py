"""Whoever reads the database, or a backup of it, learns no key and no password."""

import base64
import hashlib
import secrets

from nodes import Cluster, everything_to, make_key


def test_a_dump_holds_no_secret_in_clear(cluster: Cluster) -> None:
    key = make_key(cluster.directory, "hub")
    in_text, in_file, user_password = (secrets.token_hex(12) for _ in range(3))
    (cluster.directory / "bearer.txt").write_text(in_file)
    poster = {
        "type": "http-poster",
        "url": f"http://127.0.0.1:{cluster.as2_port}/",
        "auth": {"bearer": {"file": "bearer.txt"}},
        "headers": {"X-Api-Key": in_text},
    }
    station = {"as2_id": "HUB", "keys": [{"certificate": "hub.crt", "private_key": "hub.key"}]}
    cluster.configure(everything_to(poster) | {"stations": {"hub": station}})
    first, second = cluster.start(2)
    first.call("POST", "/users", {"name": "clerk", "password": user_password, "role": "viewer"})
    token = first.call("POST", "/tokens", {"name": "erp", "role": "viewer"})["token"]
    second.log_in("clerk", user_password)
    assert (
        second.request("GET", "/summary", headers={"Authorization": f"Bearer {token}"}).status
        == 200
    )

    key_lines = key.key.read_bytes().splitlines()[1:-1]
    token_hash = hashlib.sha256(token.encode()).digest()
    hidden = {
        "the private key": key_lines[10],
        "the private key as DER": base64.b64decode(b"".join(key_lines))[500:540],
        "a secret in the configuration": in_text.encode(),
        "a secret in a file": in_file.encode(),
        "a user's password": user_password.encode(),
        "a password's hash": b"$argon2",
        "a token": token.encode(),
        "a token's hash": token_hash,
        "a token's hash in base64": base64.b64encode(token_hash),
        "the admin's token": cluster.token.encode(),
        "the cluster's secret": cluster.environment["CONSIGN_CLUSTER_SECRET"].encode(),
    }
    dump = cluster.postgres.dump(cluster.database)
    assert first.name in dump
    # pg_dump writes binary columns in hexadecimal.
    found = [what for what, it in hidden.items() if it in dump.encode() or it.hex() in dump]
    assert not found
