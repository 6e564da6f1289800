"""The functions that `sspsim` exports: `run`, `compare`, `sweep` and `crash`."""
