"""A bucket on MinIO, as another program sees it."""

import secrets
from typing import Any

import boto3  # type: ignore[import-not-found]

from nodes import Json
from servers import Minio


class Bucket:
    """A new, empty one. `client` is boto3's."""

    def __init__(self, minio: Minio) -> None:
        self.minio = minio
        self.name = f"test-{secrets.token_hex(6)}"
        self.client: Any = boto3.client(
            "s3",
            endpoint_url=minio.environment()["AWS_ENDPOINT_URL"],
            aws_access_key_id=minio.access_key,
            aws_secret_access_key=minio.secret_key,
            region_name=minio.region,
            verify=str(minio.tls.authority) if minio.tls else None,
        )
        self.client.create_bucket(Bucket=self.name)

    def settings(self, prefix: str = "", port: int | None = None) -> Json:
        return self.minio.client_settings(self.name, prefix, port)

    def put(self, key: str, content: bytes) -> None:
        self.client.put_object(Bucket=self.name, Key=key, Body=content)

    def get(self, key: str) -> bytes:
        return bytes(self.client.get_object(Bucket=self.name, Key=key)["Body"].read())

    def delete(self, key: str) -> None:
        self.client.delete_object(Bucket=self.name, Key=key)

    def keys(self, prefix: str = "") -> list[str]:
        paginator = self.client.get_paginator("list_objects_v2")
        pages = paginator.paginate(Bucket=self.name, Prefix=prefix)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]
