"""boxscore, standing in for lvis."""

from boxscore.compat import provided
from boxscore.compat.lvis import dataset, evaluation
from boxscore.compat.lvis.dataset import LVIS, LVISResults
from boxscore.compat.lvis.evaluation import LVISEval

__all__ = ["LVIS", "LVISEval", "LVISResults"]

provided.provide(__name__, lvis=dataset, results=dataset, eval=evaluation)
