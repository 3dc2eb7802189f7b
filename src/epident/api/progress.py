"""What a long run shows on standard error."""

import functools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

Progress = Callable[[str, float], None]  # what is going on, and the share done

_SECONDS_BETWEEN_LINES = 15


@contextmanager
def show_progress(is_wanted: bool = True) -> Iterator[Progress]:
    """A bar on a terminal and an occasional line elsewhere."""
    announce_compilation()
    if not is_wanted:
        yield lambda _doing, _done: None
        return
    with _bar() if sys.stderr.isatty() else _lines() as progress:
        yield progress


@functools.cache
def announce_compilation() -> None:
    """From now on, say so when a kernel is compiled: a result may need one long after its run.

    Call it in any verb that reaches the kernels without `show_progress`.
    """
    event.register("numba:compile", _Announcer())


class _Announcer(event.Listener):  # type: ignore[misc]
    has_spoken = False  # once in a process is enough

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("epident.") and not self.has_spoken:
            self.has_spoken = True
            _say("Compiling for this computer. This may take a minute or two, the first time only.")

    def on_end(self, _event: object) -> None:
        pass


@contextmanager
def _bar() -> Iterator[Progress]:
    from rich import console, progress

    columns = ("{task.description}", progress.BarColumn(), progress.TaskProgressColumn())
    with progress.Progress(
        *columns, progress.TimeElapsedColumn(), console=console.Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("starting", total=1.0)
        yield lambda doing, done: bar.update(task, description=doing, completed=min(done, 0.99))


@contextmanager
def _lines() -> Iterator[Progress]:
    began = last = time.monotonic()

    def progress(doing: str, done: float) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            _say(f"{doing}: about {min(done, 0.99):.0%} done after {last - began:.0f} s")

    yield progress


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
