"""HTTP itself: keys, bodies, errors."""
