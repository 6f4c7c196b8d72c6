"""Signing Bedrock requests with whatever credentials the AWS tools would use."""

import asyncio
from typing import Any
from urllib.parse import urlsplit

from botocore.auth import SigV4Auth  # type: ignore[import-untyped]
from botocore.awsrequest import AWSRequest  # type: ignore[import-untyped]
from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]
from botocore.session import Session  # type: ignore[import-untyped]

from bot.models.exchange import ModelError


class AwsSigner:
    def __init__(self, region: str) -> None:
        self._session = Session()
        try:
            self.region: str = region or self._session.get_config_variable("region") or ""
        except BotoCoreError as error:
            raise _unusable(error) from None
        self._one_at_a_time = asyncio.Lock()  # a session is not safe across threads

    async def sign(self, method: str, url: str, body: bytes) -> dict[str, str]:
        async with self._one_at_a_time:
            # Finding or renewing credentials can read files, run a program or ask a server.
            credentials = await asyncio.to_thread(self._credentials)
        mantle = urlsplit(url).netloc.startswith("bedrock-mantle.")
        request = AWSRequest(method, url, data=body)
        service = "bedrock-mantle" if mantle else "bedrock"
        SigV4Auth(credentials, service, self.region).add_auth(request)
        return dict(request.headers)

    def distrust(self, headers: dict[str, str]) -> bool:
        return False

    def _credentials(self) -> Any:
        try:
            if credentials := self._session.get_credentials():
                return credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError, RuntimeError) as error:
            raise _unusable(error) from None
        raise ModelError(
            "Bedrock needs credentials. Set AWS_BEARER_TOKEN_BEDROCK to an API key, "
            "or AWS_PROFILE or AWS_ACCESS_KEY_ID as for the aws program."
        )


def _unusable(error: Exception) -> ModelError:
    # Its text can hold what a credential program printed.
    return ModelError(
        f"The AWS credentials cannot be used ({type(error).__name__}). "
        "`aws sts get-caller-identity` shows why."
    )
