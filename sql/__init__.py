"""Every rule, as SQL."""
