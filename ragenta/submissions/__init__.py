"""Writing, checking and reading the files that competitions and other tools exchange."""
