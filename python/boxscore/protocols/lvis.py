"""LVIS, as the lvis package 0.5.3 scores it."""

from boxscore.engine.rules import (
    AR,
    FREQUENCIES,
    NO_CAP,
    PRECISIONS,
    RECALL_BY_SIZE,
    Protocol,
    Statistic,
)

LVIS = Protocol(
    "lvis",
    ignored=("ignore",),
    crowds=(),
    only_listed_classes=True,
    skips_empty=True,
    caps=(NO_CAP,),
    image_cap=300,
    statistics=(
        *PRECISIONS,
        *(Statistic(f"AP{letter}", frequency=letter) for letter in FREQUENCIES),
        AR._replace(name="AR{cap}"),
        RECALL_BY_SIZE,
    ),
)
