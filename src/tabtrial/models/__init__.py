"""Objectives, metrics and the families of models."""
