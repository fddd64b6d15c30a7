"""Models that learn to classify rows from soft or clean labels."""
