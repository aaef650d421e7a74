"""Any file to a stream of text batches. Nothing here knows what the columns mean."""
