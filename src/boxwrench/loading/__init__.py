"""A `Source` becomes a `Task`."""
