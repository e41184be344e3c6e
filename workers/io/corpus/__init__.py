"""Users' documents: finding them, reading them, and knowing which an index already holds."""
