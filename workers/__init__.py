"""Whatever holds a resource: Ray actors, model engines, search backends, storage."""
