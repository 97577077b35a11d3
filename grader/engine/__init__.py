"""Submissions and cases go to worker processes, and each result is stored as it comes."""
