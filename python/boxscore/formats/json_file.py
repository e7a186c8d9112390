"""Opens a JSON file for the core's block reader, however it was saved."""

import codecs
import contextlib
import io
import json
import os
import stat
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

from boxscore import _core
from boxscore.errors import InputError

_PIECE_SIZE = 1 << 16
_GZIP_START = b"\x1f"  # one byte is all that a pipe is sure to show, and no JSON starts with it


def read_columns(path: str, threads: int) -> dict[str, Any] | list[tuple[bytes, Any]]:
    """The columns of a list of records, or the members of an object."""
    with _unchanging(path) as file:
        zipped = file.peek(1).startswith(_GZIP_START)
        head, pieces = _with_head(_unzipped(file, path) if zipped else _pieces(file))
        encoding = json.detect_encoding(head)
        if encoding != "utf-8":
            head, pieces = _with_head(_as_utf8(pieces, encoding, path))
        # The core reads a plain file by position, on all its threads.
        plain = not zipped and encoding == "utf-8" and file.seekable()
        source = file.fileno() if plain else pieces
        try:
            return _core.read_json(source, threads, lines=_is_lines(path, head))
        except _core.ReadError as error:
            joint = ", " if str(error).startswith(("record", "annotation", "image")) else ": "
            raise InputError(f"{path}{joint}{error}") from None


@contextlib.contextmanager
def _unchanging(path: str) -> Iterator[io.BufferedReader]:
    """The open file. Writing to it meanwhile is an error, since two versions might be blended."""
    with open(path, "rb") as file:
        before = os.fstat(file.fileno())
        try:
            yield file
        finally:
            after = os.fstat(file.fileno())
            changed = (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns)
            if changed and stat.S_ISREG(before.st_mode):
                raise InputError(f"{path} changed while it was read. Let its writer finish first.")


def _pieces(file: io.BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(file.read, _PIECE_SIZE), b"")


def _with_head(pieces: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first piece, and all of them."""
    head = next(pieces, b"")
    return head, chain([head], pieces)


def _unzipped(file: io.BufferedReader, path: str) -> Iterator[bytes]:
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=file) as unzipped:
            yield from _pieces(unzipped)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: broken gzip: {error}") from None


def _as_utf8(pieces: Iterator[bytes], encoding: str, path: str) -> Iterator[bytes]:
    try:
        yield from map(str.encode, codecs.iterdecode(pieces, encoding))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: the text is not {error.encoding}. Save it as UTF-8.") from None


def _is_lines(path: str, head: bytes) -> bool:
    """Whether this is JSON Lines: named so, or with a whole result on its first line."""
    head = head.lstrip()
    if {"jsonl", "ndjson"} & set(os.path.basename(path).lower().split(".")[1:]):
        return not head.startswith(b"[")
    if not head.startswith(b"{"):
        return False
    line = head.splitlines()[0].rstrip()
    try:
        return line.endswith(b"}") and "image_id" in json.loads(line)
    except (ValueError, RecursionError):
        return False
