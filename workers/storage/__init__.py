"""Where runs live: a folder or an S3 prefix."""
