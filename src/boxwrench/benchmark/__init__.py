"""The catalog of tasks, their rules, and the published figures."""
