"""The report. Matplotlib is imported under this folder only."""
