"""Running experiments: `plan` checks and costs studies, `measure` runs one, `suite` runs all."""
