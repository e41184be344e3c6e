"""Finds the Prefect server that the user has set up."""

from ragenta.schemas.errors import InputError
from ragenta.workers.storage.redaction import describe, redact


def configured_server() -> str | None:
    """The URL of the user's Prefect server, once it has answered. None if there is none."""
    import httpx
    from prefect.settings import get_current_settings

    api = get_current_settings().api
    if not api.url:
        return None
    from prefect.client.orchestration import get_client

    url = redact(api.url)
    try:
        with get_client(sync_client=True, httpx_settings={"timeout": 10}) as client:
            # Unlike the health check, this needs the password.
            client.read_flows(limit=1)
    except httpx.HTTPStatusError as error:
        raise InputError(
            f"The Prefect server at {url} answers {error.response.status_code}. Its URL ends in "
            "/api, and its password goes in PREFECT_API_AUTH_STRING or PREFECT_API_KEY."
        ) from None
    except (httpx.HTTPError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot reach the Prefect server at {url}. {describe(error)}") from None
    return url
