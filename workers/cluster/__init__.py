"""Ray, Prefect's temporary server, and the replicas that serve the models."""
