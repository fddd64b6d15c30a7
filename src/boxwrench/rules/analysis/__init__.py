"""How good some rules are and what to do next, from their votes alone."""

from boxwrench.rules.analysis.assembly import analyze_task, analyze_votes
from boxwrench.rules.analysis.records import Analysis

__all__ = ["Analysis", "analyze_task", "analyze_votes"]
