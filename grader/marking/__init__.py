"""The marking server of `grader review`. `app.py` lists its routes."""
