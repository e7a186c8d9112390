"""The form in which objects are pickled: a format version and plain data.

A pickle names only a public class, so the engine's classes can move. Renaming one of their fields
needs a new version, and a migration from the old one in this package.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from boxscore.engine.checks import Notice
from boxscore.engine.matches import Matches, Positions, Rows
from boxscore.engine.rules import Part, Protocol, Statistic, Step
from boxscore.engine.scene import ImageFields, Scene, Side
from boxscore.engine.tables import Ids, Origin, Ragged, Table
from boxscore.errors import InputError
from boxscore.protocols import PROTOCOLS, variants_of

VERSION = 2

_TAG = "stored as"
variants_of(*PROTOCOLS)  # imports their steps
_TYPES: dict[str, Any] = {
    each.__name__: each
    for each in (
        *(Protocol, Statistic, Part, Table, Origin, Ids, Ragged),
        *(Scene, Side, Matches, Rows, Positions, Notice),
        *(step for step in Step.__subclasses__() if step.__module__.startswith("boxscore.")),
    )
}
# Version 1 stored an object's attributes as they were, and a subclass may call one "version".
_ATTRIBUTES = {"_source", "dataset", "imgs", "params", "_matches", "_state_name"}


def pack(**values: Any) -> dict[str, Any]:
    """The state for `__getstate__`."""
    return {"version": VERSION, **to_plain(values)}


def is_packed(state: Mapping[str, Any]) -> bool:
    """False for format version 1, and for a subclass that stores its attributes itself."""
    return state.get("version", 1) != 1 and _ATTRIBUTES.isdisjoint(state)


def unpack(state: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that `pack` was given."""
    version = state.get("version")
    if version != VERSION:
        raise InputError(
            f"this object was stored in format version {version!r}, and this boxscore reads "
            f"versions up to {VERSION}. Upgrade boxscore."
        )
    return {key: from_plain(value) for key, value in state.items() if key != "version"}


def to_plain(value: Any) -> Any:
    """Looks inside tuples and dicts for the engine's values. Lists and arrays stay as they are."""
    if type(value) is tuple:
        return tuple(map(to_plain, value))
    if type(value) is dict:
        return {key: to_plain(each) for key, each in value.items()}
    if isinstance(value, ImageFields):
        return {_TAG: "ImageFields", "records": list(map(_scalars_of, value.records))}
    if isinstance(value, Origin):  # of a table, only the columns are kept
        value = Origin(value.name)
    name = type(value).__name__
    if _TYPES.get(name) is not type(value):
        return value
    fields = getattr(value, "_fields", None) or [each.name for each in dataclasses.fields(value)]
    return {_TAG: name} | {field: to_plain(getattr(value, field)) for field in fields}


def from_plain(plain: Any) -> Any:
    if type(plain) is tuple:
        return tuple(map(from_plain, plain))
    if type(plain) is not dict:
        return plain
    fields = {key: from_plain(each) for key, each in plain.items() if key != _TAG}
    if plain.get(_TAG) == "ImageFields":
        return ImageFields(fields["records"].copy, range(len(fields["records"])))
    return _TYPES[plain[_TAG]](**fields) if _TAG in plain else fields


def _scalars_of(record: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in record.items()
        if isinstance(value, str | int | float | np.generic)
    }
