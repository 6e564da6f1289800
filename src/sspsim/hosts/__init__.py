"""The simulators that can run a job: the built-in engine, and the user's gem5."""
