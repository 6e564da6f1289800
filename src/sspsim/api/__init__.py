"""The public functions: `run`, `compare`, `sweep` and `crash`. The `sspsim` package exports them."""
