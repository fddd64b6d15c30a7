"""How good some span rules are. Every score counts whole entities."""

from boxwrench.kinds.tagging.analysis.assembly import analyze_entities
from boxwrench.kinds.tagging.analysis.records import EntityAnalysis

__all__ = ["EntityAnalysis", "analyze_entities"]
