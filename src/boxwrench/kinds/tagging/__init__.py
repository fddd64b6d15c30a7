"""Sequence tagging: what a task needs when its labels are spans of tokens."""
