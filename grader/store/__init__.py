"""A results folder and its database."""
