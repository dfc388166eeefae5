"""The fault tests prove something only if the servers behave as they assume."""

import subprocess

import pytest

from servers import Postgres, postgres_programs


def test_a_promoted_standby_has_every_commit_and_waits_for_a_standby_of_its_own() -> None:
    with Postgres(standby=True) as postgres:
        postgres.sql("CREATE TABLE kept AS SELECT 1 AS number")
        postgres.fail_over()
        command = [str(postgres_programs() / "psql"), *postgres.primary.admin_options()]
        with subprocess.Popen([*command, "-Xqc", "INSERT INTO kept VALUES (2)"]) as insert:
            try:
                with pytest.raises(subprocess.TimeoutExpired):
                    insert.wait(0.5)
            finally:
                postgres.build_standby()
        assert postgres.sql("SELECT number FROM kept ORDER BY 1").split() == ["1", "2"]
