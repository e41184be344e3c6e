"""The one way to open a file system."""

import fsspec

S3_PROTOCOLS = ("s3", "s3a")
S3_CONNECTIONS = 32


def protocol_of(location: str) -> str:
    """`file` for a local path."""
    return fsspec.core.split_protocol(location)[0] or "file"


def open_filesystem(location: str, *, retry: bool = True) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system of a path or URL, and the path in it. Listings are never cached.

    A caller that waits out an outage itself, so that it can be stopped, passes `retry=False`.
    """
    protocol, options = protocol_of(location), {}
    if protocol in S3_PROTOCOLS:
        attempts = {} if retry else {"retries": {"total_max_attempts": 1}}
        options = {"config_kwargs": {"max_pool_connections": S3_CONNECTIONS, **attempts}}
    files = fsspec.filesystem(protocol, use_listings_cache=False, **options)
    return files, files._strip_protocol(location)
