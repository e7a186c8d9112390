"""Scores damaged files of the formats that Python parses, taking the readers in turn.

python tests/fuzz/fuzz_readers.py [--seconds EACH] [--seed FIRST] [READER ...]

Anything but a result, an InputError or an OSError is a finding: so is a stray warning, or a case
that takes 10 seconds. Give a finding's reader and seed, with --seconds 0, to run it again.
"""

import argparse
import os
import random
import re
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

from fuzz_seeds import CASES, WORDS

import boxscore

PIECE = re.compile(rb"[-+.\w]+|.", re.DOTALL)
VALUE = re.compile(rb'"[^"\n]*"|\[[^][]*\]|\{[^{}]*\}|<[^<>]*/>|[-+.\w]+')


def damaged(chance, content):
    for _ in range(chance.choice([1, 1, 1, 2, 2, 3, 6])):
        # Whole values keep the syntax, and so reach further than single bytes do.
        pattern = chance.choice([PIECE, VALUE, VALUE, re.compile(rb".*\n?")])
        spans = [found.span() for found in pattern.finditer(content)] or [(0, 0)]
        (start, end), other = chance.choice(spans), content[slice(*chance.choice(spans))]
        own, word = content[start:end], chance.choice(WORDS).encode()
        new = chance.choice(
            [word, word, word, b'"%s"' % word, other, b"", own + word, own * 2, chance.randbytes(1)]
        )
        everywhere = chance.random() < 0.15 and len(own) * len(content) and len(new) < 100
        content = content.replace(own, new) if everywhere else content[:start] + new + content[end:]
    if chance.random() < 0.03:
        content = content.decode("latin-1").encode(chance.choice(["utf-16", "utf-8-sig"]))
    return content[: chance.randrange(len(content) + 1) if chance.random() < 0.03 else 200_000]


def run_case(reader, seed, home):
    """True if the damaged input was scored, and False if it was refused."""
    chance = random.Random(f"{reader} {seed}")
    number = chance.randrange(len(CASES[reader]))
    case, folder = CASES[reader][number], home / f"{reader}-{number}" / "set"
    if not folder.exists():
        for name, text in (case.files | case.others).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
    name, text = chance.choice(list(case.files.items()))
    (folder / name).write_bytes(damaged(chance, text.encode()))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", boxscore.InputWarning)
            sides = folder / case.truth, folder / case.detections
            str(boxscore.evaluate(*sides, iou_type=chance.choice(case.iou_types), threads=1))
    except (boxscore.InputError, OSError):
        return False
    finally:
        (folder / name).write_bytes(text.encode())
    return True


def confine(home):
    """A damaged data.yaml may name any path, so only our own files and Python's can be read."""
    allowed = str(home), sys.prefix, sys.base_prefix, os.path.dirname(boxscore.__file__)

    def guard(event, arguments):
        if event in ("open", "os.listdir", "os.scandir") and not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))
            if not path.startswith(allowed) and not path.endswith((".py", ".pyc")):
                raise PermissionError(path)

    os.chdir(home)
    sys.addaudithook(guard)


def give_up(*_):
    raise SystemError("the case hangs")


def fuzz(readers, seconds, first_seed, home):
    """Prints the first finding at each place in the code, and returns those places."""
    spent, scored, cases, places = Counter(), Counter(), Counter(), set()
    stopped = []
    signal.signal(signal.SIGPROF, give_up)
    signal.signal(signal.SIGTERM, lambda *_: stopped.append(True))
    while due := [each for each in readers if not cases[each] or spent[each] < seconds]:
        reader = min(due, key=spent.__getitem__)
        seed, start = first_seed + cases[reader], time.process_time()
        signal.setitimer(signal.ITIMER_PROF, 10)
        try:
            scored[reader] += run_case(reader, seed, home)
        except Exception as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            if (place := (type(error), last.filename, last.lineno)) not in places:
                places.add(place)
                print(f"{reader} --seed {seed}\n{traceback.format_exc(-3)[-1500:]}", flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
        cases[reader] += 1
        spent[reader] += time.process_time() - start
        if stopped:
            break
    for each in readers:
        print(f"{each}: {cases[each]:,} cases in {spent[each]:.0f} s, {scored[each]:,} scored")
    return places


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", help=", ".join(CASES))
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time for each reader")
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        confine(home := Path(name).resolve())
        sys.exit(bool(fuzz(given.readers or list(CASES), given.seconds, given.seed, home)))
