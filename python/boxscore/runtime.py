"""Threads, progress, garbage collection and output files."""

import contextlib
import gc
import numbers
import os
import time
from collections.abc import Iterator, Sequence
from typing import TextIO, TypeVar

from boxscore.errors import InputError

Item = TypeVar("Item")
PathLike = str | os.PathLike[str]

MOST_THREADS = 256
# Past this many, starting threads costs more than they return on most data sets.
MOST_DEFAULT_THREADS = 32


def thread_count(requested: int | None = None) -> int:
    """The threads to use: as asked, else as CPU affinity and OMP_NUM_THREADS allow."""
    if requested is not None:
        if not isinstance(requested, numbers.Integral) or requested < 1:
            raise InputError(f"threads must be a whole number, 1 or more, not {requested!r}")
        return min(int(requested), MOST_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    most = int(limit) if limit.isdecimal() and int(limit) else MOST_DEFAULT_THREADS
    return min(cores or 1, most)


def in_chunks(items: Sequence[Item], size: int, description: str) -> Iterator[Sequence[Item]]:
    """Slices of `items`, with a progress bar on a terminal once a second has passed."""
    start, bar = time.monotonic(), None
    with contextlib.ExitStack() as stack:
        for done in range(0, len(items), size):
            if bar is None and time.monotonic() - start > 1:
                from tqdm import tqdm  # slower to import than most folders are to read

                bar = stack.enter_context(
                    tqdm(total=len(items), desc=description, unit="file", disable=None, leave=False)
                )
            if bar is not None:
                bar.update(done - bar.n)
            yield items[done : done + size]


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """For building many lists and dicts, which the collector would walk again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[TextIO]:
    """A text file that takes the place of `path` only once it is complete."""
    from pathlib import Path  # slow to import, and most runs write nothing

    target = Path(path)
    direct = target.exists() and not target.is_file()  # a pipe or a device
    target = target if direct else target.resolve()
    draft = target if direct else target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            yield file
        if not direct:
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if not direct:
            draft.unlink(missing_ok=True)
