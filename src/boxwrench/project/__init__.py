"""A project: a table, its rules, and a store of the labels that people give it."""
