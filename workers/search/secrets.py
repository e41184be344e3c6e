"""Settings that name where a value is kept, as `env:VARIABLE` or `ssm:/parameter`."""

import os
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as NoConnectionError
from pydantic import SecretStr

from ragenta.schemas.errors import FatalError, TransientError


def aws_session(region: str | None) -> Any:
    """A new one each time, so that credentials which were replaced on disk are read again."""
    import boto3

    try:
        session = boto3.Session(region_name=region or os.environ.get("AWS_REGION") or None)
        if not session.region_name:
            raise FatalError("No AWS region is known: set AWS_REGION.")
        if not session.get_credentials():
            raise FatalError("No AWS credentials were found: set AWS_PROFILE.")
    except (BotoCoreError, ClientError) as error:
        raise FatalError(f"No AWS credentials: {error}") from None
    return session


def resolve(setting: str | SecretStr, region: str | None) -> str:
    value = setting.get_secret_value() if isinstance(setting, SecretStr) else setting
    scheme, _, name = value.partition(":")
    if scheme == "env":
        if not os.environ.get(name, "").strip():
            raise FatalError(f"The variable {name} is not set.")
        value = os.environ[name]
    elif scheme == "ssm":
        try:
            reply = aws_session(region).client("ssm").get_parameter(Name=name, WithDecryption=True)
        except (NoConnectionError, HTTPClientError) as error:
            raise TransientError(f"Cannot reach SSM for {name}: {error}") from None
        except (BotoCoreError, ClientError) as error:
            raise FatalError(f"Cannot read the SSM parameter {name}: {error}") from None
        value = reply["Parameter"]["Value"]
    return value.strip()
