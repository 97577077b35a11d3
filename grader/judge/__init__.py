"""What happened, and what was expected, become a verdict. These are pure functions."""
