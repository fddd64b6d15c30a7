"""The one way to fit: a `Recipe` turns a `Workspace` and `Labels` into a `Fitted`."""
