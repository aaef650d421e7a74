"""dbt: the invocation in a run_results.json, the graph in a manifest.json, and which run a retry belongs to."""
