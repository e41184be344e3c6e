"""`ragenta verify`."""

from typing import Annotated, Any

import typer

from ragenta.cli.options import settings_flags


@settings_flags("config", "verifier", "min_support", "cache")
def command(
    claims: Annotated[str, typer.Argument(help="Lines of {claim, passages}. `-` reads stdin.")],
    flags: dict[str, Any],
) -> None:
    """Check claims against their passages, and print a JSON line for each.

    Example: `ragenta verify examples/claims.jsonl`
    """
    import asyncio
    import json

    from ragenta.schemas.settings.loading import load_settings
    from ragenta.tasks.state import Context
    from ragenta.tasks.verification.claims_file import verify_claims
    from ragenta.workers.host import ModelHost
    from ragenta.workers.io.inputs import read_claims

    settings = load_settings(**flags)
    if claims != "-":
        for _ in read_claims(claims):  # Refuses a broken line before the model loads.
            pass

    async def print_results() -> None:
        host = ModelHost(settings)  # Not started, so that only the verifier loads.
        async for result in verify_claims(read_claims(claims), Context(settings, host)):
            print(json.dumps(result, ensure_ascii=False), flush=True)

    asyncio.run(print_results())
