"""`ragenta cache`: show or clear the model results that are kept between runs."""

from typing import Annotated, Any

import typer

from ragenta.cli.options import settings_flags


@settings_flags("config", "cache")
def command(
    flags: dict[str, Any],
    action: Annotated[str, typer.Argument(help="`show` or `clear`.")] = "show",
) -> None:
    """Show or clear the cache of model results. Indexes and downloaded models stay.

    Example: `ragenta cache clear --cache s3://bucket/cache`
    """
    from ragenta.schemas.errors import FatalError, InputError
    from ragenta.schemas.settings.loading import load_settings
    from ragenta.workers.cache.stores import open_store

    if action not in ("show", "clear"):
        raise InputError(f"The action must be show or clear, not {action}.")
    settings = load_settings(**flags)
    store = open_store(settings)
    if store is None:
        print("The cache is off.")
        return
    try:
        if action == "clear":
            print(f"Removed {store.clear():,} results from {store.location}")
            return
        count, size = store.measure()
    except store.errors as error:
        raise FatalError(f"Cannot {action} the cache {store.location}: {error}") from None
    limit = settings.cache_size_gb
    print(f"{store.location}: {count:,} results, {size / 1e6:,.1f} MB of {limit:g} GB")
