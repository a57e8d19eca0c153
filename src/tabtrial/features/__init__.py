"""Columns into numbers for a model, fitted on training rows alone."""
