"""Background threads whose exceptions reach the test."""

import threading
from collections.abc import Callable
from typing import Self

from servers import WAIT_SECONDS_MAX


class Workers:
    """A context manager. Each worker must end by itself soon after `stopping` is set."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.threads: list[threading.Thread] = []
        self.errors: list[BaseException] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self.stopping.set()
        if error_type is None:
            self.join()

    def spawn(self, work: Callable[..., object], *arguments: object) -> None:
        def run() -> None:
            try:
                work(*arguments)
            except BaseException as error:
                self.errors.append(error)

        thread = threading.Thread(target=run, name=work.__name__, daemon=True)
        thread.start()
        self.threads.append(thread)

    def join(self) -> None:
        """Waits for the workers so far, and raises the first error of any."""
        while self.threads:
            thread = self.threads.pop()
            thread.join(2 * WAIT_SECONDS_MAX)
            assert not thread.is_alive(), f"{thread.name} did not end"
        if self.errors:
            raise self.errors[0]
