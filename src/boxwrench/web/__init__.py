"""What boxwrench serves over HTTP. Thin: parse, call the library, answer."""
