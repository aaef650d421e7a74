"""What the models of every task share: their lifecycle, families, export and registry."""
