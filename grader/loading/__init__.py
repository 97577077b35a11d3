"""Loads an assignment's folder, with the help of its kinds of exercise."""
