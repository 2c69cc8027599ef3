"""How what the store holds reaches every process on a machine."""
