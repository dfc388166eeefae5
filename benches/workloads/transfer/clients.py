"""The writers and pollers. One hub writes the large file, and another polls it back."""

import time

from ..hub import Hub
from ..run import Run
from .site import PARTNER, Site, check_only_message, large_figures, start_service, submit


def sftp(run: Run, site: Site) -> None:
    there_and_back(run, site, "sftp", site.sshd.client_settings("exchange"))


def s3(run: Run, site: Site) -> None:
    there_and_back(run, site, "s3", run.minio.client_settings(run.minio.bucket, "exchange"))


def there_and_back(run: Run, site: Site, family: str, settings: dict[str, str]) -> None:
    """Each service is stopped at first, so that its time starts with the file in place."""
    keys = "".join(f'{key} = "{value}"\n' for key, value in settings.items()) + "enabled = false\n"
    route = '[[routes]]\ntargets = ["out"]\n'

    writer = f'[targets.out]\ntype = "{family}-writer"\n{keys}'
    with Hub(run.setup, PARTNER + writer + route) as hub:
        submit(hub, site.large)
        started = time.perf_counter()
        start_service(hub, "out")
        hub.wait_for(1, "delivered")
        run.record("writer", large_figures(hub, site.large, time.perf_counter() - started))

    poller = f'[sources.in]\ntype = "{family}-poller"\n{keys}from = "acme"\nto = "hub"\n'
    with Hub(run.setup, f'{PARTNER}{poller}[targets.out]\ntype = "mailbox"\n{route}') as hub:
        started = time.perf_counter()
        start_service(hub, "in")
        hub.wait_until_accepted(1)
        run.record("poller", large_figures(hub, site.large, time.perf_counter() - started))
        check_only_message(hub, site.large)
