"""Several classes a row, or none: one binary problem a class, on shared features."""
