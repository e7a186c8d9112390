"""Lists of class names, and the data.yaml that may hold one."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from boxscore.errors import InputError, import_extra
from boxscore.formats import ClassNames, files
from boxscore.runtime import PathLike

_MOST_CLASSES = 1_000_000


def read_names(source: ClassNames) -> dict[Any, str]:
    """{label: name} from a mapping, a list, data.yaml or a file with one name per line."""
    names: Any = source
    if isinstance(source, str | os.PathLike):
        if files.is_yaml(source):
            if any((found := read_config(Path(source))["names"]).values()):
                return dict(found)
            raise InputError(f"{source} has no list of 'names'.")
        # A blank line holds a place, as it does for the tools that read these files.
        lines = enumerate(files.read_text(source).splitlines())
        return {place: line.strip() for place, line in lines if line.strip()}
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    return {key.item() if hasattr(key, "item") else key: str(name) for key, name in pairs}


def _read_yaml(path: Path, loader: str) -> Any:
    yaml = import_extra("yaml", "PyYAML", f"Reading {path.name}")
    try:
        return yaml.load(files.read_text(path), getattr(yaml, loader))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{path}: broken YAML: {' '.join(str(error).split())}") from None


def read_config(path: Path) -> dict[str, Any]:
    """A data.yaml, less its empty keys. Every scalar is text, so a class called "no" stays one.

    Its "names" become {index: name}, with None for each name if there is only a count.
    """
    config = _read_yaml(path, "BaseLoader")
    if not isinstance(config, dict):
        raise InputError(f"{path} must map keys such as 'names' and 'val' to values.")
    config = {key: value for key, value in config.items() if value not in ("", "~", "null", [])}
    names, count = config.get("names"), str(config.get("nc", 0)).removesuffix(".0")
    if names is None:
        if not count.isdecimal() or float(count) > _MOST_CLASSES:
            raise InputError(f"{path}: 'nc' must be a count up to {_MOST_CLASSES:,}, not {count}.")
        return config | {"names": dict.fromkeys(range(int(count)))}
    if isinstance(names, dict):
        names = {int(key) if key.isdecimal() else key: name for key, name in names.items()}
    elif isinstance(names, list):
        names = dict(enumerate(names))
    if isinstance(names, str) or not all(isinstance(name, str) for name in names.values()):
        raise InputError(f"{path}: 'names' must be a list, and each name plain text.")
    return config | {"names": names}


def read_mapping(source: PathLike) -> dict[Any, Any] | None:
    """From JSON text, or from a JSON or YAML file. None if it is none of these."""
    text = os.fsdecode(source)
    if files.is_yaml(text):
        found = _read_yaml(Path(text), "SafeLoader")
    else:
        try:
            found = json.loads(files.read_text(text) if os.path.isfile(text) else text)
        except (ValueError, RecursionError):
            return None
    return found if isinstance(found, dict) else None
