"""What a run needs around its stages: resuming, the deadline, progress and Prefect's tasks."""
