"""Where work runs and for how long: lanes, the pool of processes, deadlines."""
