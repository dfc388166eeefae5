"""The SFTP server, beside OpenSSH's.

OpenSSH only stores an upload. So the hub's go to a mailbox, where they wait and cost nothing more.
"""

import contextlib
import os
import secrets
from collections.abc import Iterator

from .. import machine
from ..hub import Hub
from ..run import Run
from ..setup import Figures
from .session import Login, Session, seconds_for
from .site import MIB, PARTNER, Site, check_only_message, large_figures, submit

#: The one that OpenSSH's client prefers, and the one that most others do.
CHACHA, AES = "chacha20-poly1305@openssh.com", "aes256-gcm@openssh.com"


@contextlib.contextmanager
def serving(run: Run, site: Site) -> Iterator[tuple[Hub, Login]]:
    port, key = machine.free_port(), site.sshd.client_key
    config = (
        f'{PARTNER}ssh_keys = ["{key.public}"]\n'
        f'[sources.sftp]\ntype = "sftp-server"\nlisten = "127.0.0.1:{port}"\n'
        'to = "hub"\nmailbox = "pickup"\n'
        '[targets.pickup]\ntype = "mailbox"\n[[routes]]\ntargets = ["pickup"]\n'
    )
    with Hub(run.setup, config) as hub:
        yield hub, Login("acme", port, key.private)


def openssh_login(site: Site) -> Login:
    return Login(site.sshd.user, site.sshd.port, site.sshd.client_key.private)


def upload_small_files(site: Site, login: Login, folder: str) -> Figures:
    """`-f` asks for a sync of each file. The hub needs no asking, and gets the same commands."""
    batch = secrets.token_hex(4)
    commands = [
        [
            f'put -f "{site.small.path}" "{folder}/{batch}-{session}-{number}"'
            for number in range(site.files_per_session)
        ]
        for session in range(site.sessions)
    ]
    with contextlib.ExitStack() as stack:
        sessions = [stack.enter_context(Session(login, CHACHA)) for _ in commands]
        os.sync()
        return {"rate": site.sessions * site.files_per_session / seconds_for(sessions, commands)}


def small_uploads(run: Run, site: Site) -> None:
    count = site.sessions * site.files_per_session

    def to_hub() -> Figures:
        with serving(run, site) as (hub, login):
            figures = upload_small_files(site, login, "/in")
            if (accepted := hub.metric("intake_total", 'outcome="accepted"')) != count:
                raise RuntimeError(f"{count} uploads have become {accepted:.0f} messages")
            return figures

    def to_openssh() -> Figures:
        folder = site.sshd.folder(secrets.token_hex(4))
        return upload_small_files(site, openssh_login(site), str(folder))

    run.in_turns({"hub": to_hub, "openssh": to_openssh})


def large_upload(run: Run, site: Site, cipher: str) -> None:
    """The hub always syncs. OpenSSH is measured without that, and with it."""
    file = site.large

    def to_hub() -> Figures:
        with serving(run, site) as (hub, login), Session(login, cipher) as session:
            seconds = seconds_for([session], [[f'put "{file.path}" /in/large.bin']])
            figures = large_figures(hub, file, seconds)
            check_only_message(hub, file)
            return figures

    def to_openssh(put: str) -> Figures:
        copy = site.sshd.root / "large.bin"
        with Session(openssh_login(site), cipher) as session:
            seconds = seconds_for([session], [[f'{put} "{file.path}" "{copy}"']])
        copy.unlink()
        os.sync()
        return {"rate": file.size / MIB / seconds}

    run.in_turns(
        {
            "hub": to_hub,
            "openssh": lambda: to_openssh("put"),
            "synced": lambda: to_openssh("put -f"),
        }
    )


def large_download(run: Run, site: Site) -> None:
    copy = run.setup.scratch / "download.bin"
    with serving(run, site) as (hub, login):
        submit(hub, site.large)
        with Session(login, CHACHA) as session:
            path = session.run(["ls -1 /out"]).strip()
            seconds = seconds_for([session], [[f'get "{path}" "{copy}"']])
            session.run([f'rm "{path}"'])
        hub.wait_for(1, "delivered")
        run.record("hub", large_figures(hub, site.large, seconds))
    with copy.open("rb") as content:
        site.large.check(content)
    copy.unlink()
