"""What differs between kinds of task: one class a row, or entity spans."""
