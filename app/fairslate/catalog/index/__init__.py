"""A collection as flat arrays that can be mapped from a file."""
