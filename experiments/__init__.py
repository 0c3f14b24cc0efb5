"""Both papers' experiments: `python -m experiments DATA WORK`."""
