"""Metrics, paired comparisons, blending and calibration: arithmetic on predictions."""
