"""Packs an assignment to be graded elsewhere: by a student, or by Gradescope."""
