"""Looks for gaps in an assignment's cases, with mutants and with generated inputs."""
