"""Prefect flows: shard the questions, run the stages, commit the results."""
