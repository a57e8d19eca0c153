"""Each step reads what earlier ones saved, does its work, and saves it. See `pipeline.py`."""
