"""Lists and items from files, put through the service."""
