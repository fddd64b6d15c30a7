"""Reading tagged documents."""
