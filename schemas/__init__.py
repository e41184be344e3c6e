"""Records, settings, Arrow schemas, and input and submission formats."""
