"""Writes the notices of what is compiled into `_core` to a folder: collect.py FOLDER

The build runs this, so the notices are those of the versions that it compiles.
"""

import re
import sys
from importlib.metadata import PackageNotFoundError, files
from pathlib import Path


def texts_in(package: str, name: str) -> list[str]:
    try:
        paths = files(package) or []
    except PackageNotFoundError:
        return []
    return [path.read_text(encoding="utf-8") for path in paths if path.name == name]


def simdjson_notices() -> list[str]:
    """pysimdjson names simdjson's licence but has no copy. Other notices are in the source."""
    apache = Path(__file__).with_name("Apache-2.0.txt").read_text(encoding="utf-8")
    comments = [
        comment
        for source in texts_in("pysimdjson", "simdjson.cpp")
        for comment in re.findall(r"^/\*.*?\*/", source, re.S | re.M)
    ]
    notices = dict.fromkeys(comment for comment in comments if "Copyright" in comment)
    return ["simdjson is used under the Apache License 2.0.", apache, *notices]


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    libraries = {"pybind11": texts_in("pybind11", "LICENSE"), "simdjson": simdjson_notices()}
    for library, notices in libraries.items():
        if notices:
            (folder / f"{library}.txt").write_text("\n\n".join(notices), encoding="utf-8")
        else:
            print(f"{library} is not from pip, so its licence is left to you", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
