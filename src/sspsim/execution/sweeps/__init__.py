"""Expands a sweep into its points, and sends them to a Dask cluster if there is one."""
