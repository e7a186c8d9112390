"""Threads, progress, garbage collection and files."""

import contextlib
import gc
import numbers
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial, reduce
from typing import Any, Generic, TextIO, TypeVar, cast

from boxscore.errors import InputError

Item = TypeVar("Item")
PathLike = str | os.PathLike[str]

RUN_MARKERS = "BOXSCORE_RUN_MARKERS"
MOST_THREADS = 256
# Past this many, starting threads costs more than they return on most data sets.
MOST_DEFAULT_THREADS = 32


class once(Generic[Item]):  # noqa: N801
    """As functools.cached_property, whose lock a forked child could inherit in a held state."""

    def __init__(self, build: Callable[[Any], Item]) -> None:
        self.build, self.__doc__ = build, build.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Item:
        if instance is None:
            return cast(Item, self)
        # If threads race, all get the value that was stored first.
        value: Item = vars(instance).setdefault(self.build.__name__, self.build(instance))
        return value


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


@cache
def note_evaluation() -> None:
    """Tells each `boxscore run` that this process is under that boxscore was reached."""
    for marker in filter(None, os.environ.get(RUN_MARKERS, "").split(os.pathsep)):
        with contextlib.suppress(OSError):
            os.rmdir(marker)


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
def rereadable() -> Iterator[Callable[[Any], Any]]:
    """Gives a function that turns the path of a pipe into that of a copy, and passes all else.

    Errors and warnings go on naming the pipe.
    """
    import shutil
    import tempfile

    copies: dict[str, str] = {}

    def kept(source: Any) -> Any:
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
        real = os.path.realpath(path)
        if not os.path.exists(path) or os.path.isfile(real) or os.path.isdir(real):
            return source
        if path not in copies:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            copies[path] = os.path.join(folder, os.path.basename(path))
            with open(path, "rb") as pipe, open(copies[path], "wb") as copy:
                shutil.copyfileobj(pipe, copy)
        return copies[path]

    def renamed(message: object) -> str:
        return reduce(lambda text, path: text.replace(copies[path], path), copies, str(message))

    with contextlib.ExitStack() as stack, warnings.catch_warnings(record=True) as caught:
        try:
            yield kept
        except InputError as error:
            error.args = (renamed(error),)
            raise
    for each in caught:
        warnings.warn(renamed(each.message), each.category, stacklevel=4)


def _descriptor_of(path: PathLike) -> int | None:
    """The open descriptor that `path` stands for, as /dev/stdout and /dev/fd/3 do."""
    folder, name = os.path.split(path)
    numbered = name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd")
    for descriptor in [int(name)] if numbered else [1, 2]:
        with contextlib.suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return descriptor
    return None


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[TextIO]:
    """A text file that takes the place of `path` only once it is complete.

    A pipe, a device or a stream that is already open is written to where it stands.
    """
    text = partial(open, mode="w", encoding="utf-8", errors="replace", newline="")
    descriptor, (folder, name) = _descriptor_of(path), os.path.split(os.path.realpath(path))
    draft = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
            print(end="", flush=True)  # what was printed comes first
            with text(path if descriptor is None else os.dup(descriptor)) as file:
                yield cast(TextIO, file)
        else:
            with text(draft) as file:
                yield cast(TextIO, file)
            os.replace(draft, os.path.join(folder, name))
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)
