"""Runs submissions on cases in worker processes, and scores the results."""
