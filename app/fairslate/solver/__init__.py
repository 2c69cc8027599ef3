"""The engines. They see arrays, and know nothing of names, ids or HTTP."""
