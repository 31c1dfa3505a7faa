"""A job as a job file spells it. It travels as JSON, and the broker reads the spellings."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, TypedDict
from uuid import UUID

from ._errors import InvalidError

Duration = str | timedelta
Time = str | datetime
Money = str | Decimal | int
Content = str | bytes | os.PathLike[str]


class Limits(TypedDict, total=False):
    wall: Duration
    cpu: Duration
    cores: float
    memory: str
    disk: str
    processes: int
    output: str
    cost: Money
    tokens: int
    calls: int


class Retry(TypedDict, total=False):
    attempts: int
    backoff: Duration


class Concurrency(TypedDict, total=False):
    key: str
    max: int


class Checkpointing(TypedDict, total=False):
    every: Duration
    at_end: bool


class RouteRequest(TypedDict, total=False):
    route: str
    method: str
    path: str
    headers: Mapping[str, str]
    body: Any


class JobSpec(TypedDict, total=False):
    id: str | UUID
    tenant: str
    user: str
    command: str | Sequence[str]
    stdin: Content
    env: Mapping[str, str]
    files: Mapping[str, Content]
    outputs: Sequence[str]
    secrets: Sequence[str]
    limits: Limits
    labels: Mapping[str, str]
    key: str
    priority: int
    pool: str
    image: str
    routes: Sequence[str]
    hosts: Sequence[str]
    request: RouteRequest
    prompt: str
    model: str
    system: str
    max_tokens: int
    run_at: Time
    retry: Retry
    after: Sequence[str]
    concurrency: Concurrency
    custom_id: str
    webhook: str
    checkpoint: Checkpointing
    workspace: str
    conversation: str


class Changes(TypedDict, total=False):
    """What a fork may change. A command or stdin replaces the old one; the rest lie over it."""

    command: str | Sequence[str]
    stdin: Content
    env: Mapping[str, str]
    files: Mapping[str, Content]
    labels: Mapping[str, str]


def new_id() -> str:
    """A UUID of version 7, for a job whose id you need before it is submitted."""
    at, rest = f"{time.time_ns() // 1_000_000:012x}", os.urandom(9).hex()
    return f"{at[:8]}-{at[8:]}-7{rest[:3]}-8{rest[3:6]}-{rest[6:]}"


def _spell(value: object) -> object:
    match value:
        case timedelta():
            return f"{value // timedelta(microseconds=1)}us"
        case datetime():
            return value.isoformat()
        case Decimal():
            return f"{value:f}"
        case UUID() | os.PathLike():
            return str(value)
        case Mapping():
            return dict(value)
        case Sequence() if not isinstance(value, bytes | bytearray | memoryview):
            return list(value)
    raise TypeError(f"a job cannot hold a value of type {type(value).__name__}")


_ENCODER = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_spell
)


def encode(value: object) -> bytes:
    try:
        return _ENCODER.encode(value).encode()
    except (TypeError, ValueError) as cause:
        raise InvalidError(str(cause)) from None
