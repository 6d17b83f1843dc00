"""Studies: a base configuration and named variants, trained over seeds and compared in one table."""
