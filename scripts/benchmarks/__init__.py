"""The suites that scripts/bench.py runs, and what they share."""
