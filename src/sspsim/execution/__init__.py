"""Turns options into checked jobs, and runs batches of them, here or on a cluster."""
