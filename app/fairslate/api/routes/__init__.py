"""The endpoints, by resource, and their spec."""
