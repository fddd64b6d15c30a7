"""Rules written for one language, used on another. Each route turns a task into a task."""
