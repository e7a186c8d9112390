"""What an Evaluator holds, and the versioned form in which that is stored and sent."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from boxscore.engine.checks import Notice
from boxscore.engine.matches import Matches, Positions, Rows
from boxscore.engine.rules import Protocol
from boxscore.engine.tables import Array
from boxscore.errors import InputError

VERSION = 1


def require_known_version(version: object) -> None:
    if version != VERSION:
        raise InputError(
            f"this evaluator state has format version {version!r}, and this boxscore reads "
            f"version {VERSION}. Upgrade boxscore."
        )


@dataclass(frozen=True)
class Settings:
    protocol: Protocol
    box_format: str
    truth_box_format: str
    class_names: Mapping[Any, str]
    frequencies: Mapping[Any, str]

    def to_plain(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Settings":
        return cls(**plain)

    def differences(self, other: "Settings") -> str:
        """The names of the settings that differ."""
        if self.protocol.name != other.protocol.name:
            return "protocol"
        pairs = [(self.protocol, other.protocol), (self, other)]
        return ", ".join(
            each.name
            for mine, theirs in pairs
            for each in fields(mine)  # type: ignore[arg-type]
            if each.name != "protocol" and getattr(mine, each.name) != getattr(theirs, each.name)
        )


@dataclass(eq=False, repr=False)
class Tally:
    """The matches of some batches. It never changes, so a failed update cannot damage it."""

    parts: tuple[Matches, ...] = ()
    as_pixels: tuple[Matches, ...] = ()
    """The same parts with VOC's +1, for as long as the ground truth might be relative."""
    has_ids: bool = False
    in_pixels: bool = False

    @classmethod
    def of_all(cls, tallies: Iterable["Tally"]) -> "Tally":
        filled = [each for each in tallies if each.parts]
        kinds = {each.has_ids for each in filled}
        if len(kinds) > 1:
            raise InputError("some batches have an 'image_id' and others do not. Give it in all.")
        in_pixels = any(each.in_pixels for each in filled)
        parts: list[Matches] = []
        as_pixels: list[Matches] = []
        for each in filled:
            parts += (in_pixels and each.as_pixels) or each.parts
            as_pixels += () if in_pixels else each.as_pixels
        return cls(tuple(parts), tuple(as_pixels), True in kinds, in_pixels)

    def to_packet(self, **extras: Any) -> "Packet":
        parts = self.parts + self.as_pixels
        header = {
            "has_ids": self.has_ids,
            "in_pixels": self.in_pixels,
            "as_pixels": len(self.as_pixels),
            "parts": [(part.image_ids, part.class_ids, part.notices) for part in parts],
        }
        return Packet(header | extras, [array for part in parts for array in _arrays_of(part)])

    @classmethod
    def from_packet(cls, packet: "Packet") -> "Tally":
        header, arrays = packet.header, iter(packet.arrays)

        def rows() -> Rows:
            image, category = (Positions(next(arrays), next(arrays)) for _ in range(2))
            return Rows(image, category, next(arrays))

        parts = tuple(
            Matches(
                image_ids,
                class_ids,
                truth=rows(),
                detections=rows(),
                scores=next(arrays),
                ranks=next(arrays),
                outcomes=next(arrays),
                notices=tuple(Notice(*notice) for notice in notices),
            )
            for image_ids, class_ids, notices in header["parts"]
        )
        split = len(parts) - header["as_pixels"]
        return cls(parts[:split], parts[split:], header["has_ids"], header["in_pixels"])


def _arrays_of(part: Matches) -> list[Array]:
    sides = (part.truth, part.detections)
    columns = [array for side in sides for array in (*side.image, *side.cls, side.verdicts)]
    return [*columns, part.scores, part.ranks, part.outcomes]


class Packet(NamedTuple):
    """An 8-byte length, a JSON header of that length, and then the bytes of each array.

    Unlike a pickle, it runs no code when read, and packets can be laid end to end.
    """

    header: dict[str, Any]
    arrays: list[Array]

    def pieces(self) -> list[Any]:
        """Buffers, to be joined."""
        layout = [(array.dtype.str, array.shape) for array in self.arrays]
        text = json.dumps([VERSION, self.header, layout]).encode()
        return [len(text).to_bytes(8, "little"), text, *map(np.ascontiguousarray, self.arrays)]

    @classmethod
    def read_all(cls, data: bytes | memoryview) -> Iterator["Packet"]:
        at = 0
        while at < len(data):
            end = at + 8 + int.from_bytes(data[at : at + 8], "little")
            version, header, layout = json.loads(bytes(data[at + 8 : end]))
            require_known_version(version)
            at, arrays = end, []
            for dtype, shape in layout:
                arrays.append(np.ndarray(shape, dtype, data, at))
                at += arrays[-1].nbytes
            yield cls(header, arrays)
