"""What the tests of `s3-writer` and `s3-poller` share."""

from bucket import Bucket
from hub import Hub
from nodes import FILE_WRITER, Json, everything_to
from servers import eventually

RETRIES = {"attempts": 1000, "interval": "50ms", "max_interval": "200ms"}


def s3_writer(store: Json, **settings: object) -> Json:
    return {"type": "s3-writer", "retry": RETRIES} | store | settings


def s3_poller(store: Json, **settings: object) -> Json:
    usual = {"type": "s3-poller", "from": "acme", "to": "hub", "interval": "50ms", "min_age": "0s"}
    return usual | store | settings


def polling(store: Json, **settings: object) -> Json:
    return {"sources": {"lake": s3_poller(store, **settings)}} | everything_to(FILE_WRITER)


def objects_in(bucket: Bucket) -> dict[str, bytes]:
    return {key: bucket.get(key) for key in bucket.keys()}  # noqa: SIM118


def uploads_to(bucket: Bucket, key: str) -> list[Json]:
    """MinIO lists unfinished uploads only for a whole key."""
    answer = bucket.client.list_multipart_uploads(Bucket=bucket.name, Prefix=key)
    return list(answer.get("Uploads", []))


def wait_for_line(hub: Hub, message: str, text: str) -> str:
    def lines() -> list[str]:
        return [line["text"] for line in hub.history(message) if text in line["text"]]

    return eventually(lines, f"the history of {message} to have {text!r}")[0]


def checks_of(hub: Hub, service: str) -> dict[str, Json]:
    return {it["step"]: it for it in hub.call("POST", f"/services/{service}/test")["checks"]}
