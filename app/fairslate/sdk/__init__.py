"""fairslate from Python: in this process, or as a client of a server."""
