"""The one executor: threads, processes that can be stopped, or a Dask cluster."""
