"""The parts of one run, which `flows/run.py` puts together."""
