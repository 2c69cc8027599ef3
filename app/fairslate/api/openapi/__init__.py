"""From the schemas that pydantic and msgspec write to a spec that people and client generators can use."""
