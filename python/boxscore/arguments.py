"""Checks of the values that users pass, with errors that name the argument."""

from collections.abc import Iterable

import numpy as np

from boxscore.errors import InputError

MOST_THRESHOLDS = 1001


def choice(name: str, value: object, allowed: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    return value


def fractions(name: str, values: object) -> tuple[float, ...]:
    found = _floats(name, values)
    if not 1 <= len(found) <= MOST_THRESHOLDS:
        raise InputError(f"{name} must hold 1 to {MOST_THRESHOLDS} numbers, not {len(found)}")
    for value in found:
        if not 0 <= value <= 1 + 1e-9:
            raise InputError(f"{name} must be between 0 and 1, not {value}")
    return found


def fraction(name: str, value: float) -> float:
    return fractions(name, [value])[0]


def whole_number(name: str, value: object, least: int = 0, most: float = np.inf) -> int:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        span = f"{least} to {most:,}" if most < np.inf else f"{least} or more"
        raise InputError(f"{name} must be {span}, and a whole number, not {value!r}")
    return int(value)


def score_threshold(name: str, value: float) -> float:
    found = _floats(name, value)
    if len(found) != 1 or np.isnan(found[0]):
        raise InputError(f"{name} must be a number, not {value!r}")
    return found[0]


def positive_numbers(name: str, values: object) -> tuple[float, ...]:
    found = _floats(name, values)
    if not found or not all(0 < value < np.inf for value in found):
        raise InputError(f"{name} must be positive numbers, not {values!r}")
    return found


def _floats(name: str, values: object) -> tuple[float, ...]:
    try:
        return tuple(np.asarray(values, float).ravel().tolist())
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numeric, not {values!r}") from None
