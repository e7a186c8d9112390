"""HTML pages that stand alone: one for a result, and one for two results side by side."""

from boxscore.analysis.report.one_model import write_report
from boxscore.analysis.report.pictures import Source
from boxscore.analysis.report.two_models import write_comparison

__all__ = ["Source", "write_comparison", "write_report"]
