"""How good some rules are and what to do next, from their votes alone."""

from boxwrench.rules.analysis.assembly import analyze_task, analyze_votes
from boxwrench.rules.analysis.records import Analysis
from boxwrench.rules.analysis.statistics import wilson_interval

__all__ = ["Analysis", "analyze_task", "analyze_votes", "wilson_interval"]
