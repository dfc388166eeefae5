"""`consign demo --cluster`."""

import os
import subprocess

from servers import WAIT_SECONDS_MAX, Postgres


def test_the_demo_runs_twice_on_one_server_and_leaves_nothing(postgres: Postgres) -> None:
    listing = "SELECT datname FROM pg_database ORDER BY 1"
    databases = postgres.sql(listing)
    command = [os.environ["CONSIGN_BIN"], "demo", "--cluster", postgres.url(), "--once"]
    for _ in range(2):
        done = subprocess.run(
            [*command, "--port", "0"], capture_output=True, text=True, timeout=3 * WAIT_SECONDS_MAX
        )
        output = done.stdout + done.stderr
        assert done.returncode == 0, output
        assert "is killed" in output
        assert "has joined" in output
        assert postgres.password not in output
        assert postgres.sql(listing) == databases
    assert not postgres.sql("SELECT 1 FROM pg_namespace WHERE nspname = 'consign'", "consign")
