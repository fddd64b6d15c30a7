"""How good some span rules are. Every score counts whole entities."""

from boxwrench.kinds.tagging.analysis.assembly import analyze_entities
from boxwrench.kinds.tagging.analysis.records import EntityAnalysis
from boxwrench.kinds.tagging.analysis.sections import sections

__all__ = ["EntityAnalysis", "analyze_entities", "sections"]
