"""What runs beside student code.

A fresh interpreter imports this package under the top-level name `guest`, so its modules use
relative imports and know nothing of the rest of the grader.
"""
