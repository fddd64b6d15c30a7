"""Budgets, jobs, records and the verdict.

A job is a pure function from hashed inputs to a record of each test row's prediction. So a study
resumes, runs on a cluster, and computes its intervals afterwards. The hash holds the package's
version but not its code: after editing boxwrench, use a new output folder.
"""
