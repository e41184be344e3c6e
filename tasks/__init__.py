"""The method: retrieval, the agents, verification and evaluation. No Ray, no Prefect."""
