"""Runs jobs in the user's own gem5. The scripts that run inside it are in configs/gem5."""
