"""Budgets, scenarios, the runner, records and the crossover estimate."""
