"""Renders results as terminal text, web pages, gradebooks and CI formats."""
