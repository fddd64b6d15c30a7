"""Rules that write themselves: by a search of the texts, or from a chat model."""
