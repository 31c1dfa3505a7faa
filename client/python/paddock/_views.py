"""What the broker tells of jobs. A field is converted when it is read."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, Generic, Literal, NamedTuple, TypeVar

State = Literal["queued", "running", "succeeded", "failed", "stopped", "cancelled"]
T = TypeVar("T")
EPOCH = datetime.fromtimestamp(0, UTC)


class View:
    __slots__ = ("_message",)

    def __init__(self, message: Any) -> None:
        self._message = message

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and bool(self._message == other._message)

    def __repr__(self) -> str:
        shown = (f"{name}={getattr(self, name)!r}" for name in self._shown())
        return f"{type(self).__name__}({', '.join(shown)})"

    def _shown(self) -> list[str]:
        return [name for name, value in vars(type(self)).items() if isinstance(value, Field)]


class Field(Generic[T]):
    """Reads the message's field of the same name."""

    def __init__(self, read: Callable[[Any, str], T]) -> None:
        self._read = read

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, view: View | None, owner: type) -> T:
        return self._read(view._message, self._name) if view else self  # type: ignore[return-value]


def plain(convert: Callable[[Any], T]) -> Field[T]:
    return Field(lambda message, name: convert(getattr(message, name)))


def optional(convert: Callable[[Any], T]) -> Field[T | None]:
    return Field(lambda it, name: convert(getattr(it, name)) if it.HasField(name) else None)


def enum_name(message: Any, name: str) -> Any:
    number = getattr(message, name)
    value = message.DESCRIPTOR.fields_by_name[name].enum_type.values_by_number.get(number)
    return None if number == 0 else value.name.lower() if value else "unknown"


def _text(text: str) -> str | None:
    return text or None


def _output(text: Any) -> str:
    return str(text.data, "utf-8", "replace")


def _money(money: Any) -> Decimal:
    return Decimal(money.dollars or 0)


def _time(at: Any) -> datetime:
    return EPOCH + timedelta(microseconds=at.micros)


def _count(count: Any) -> int:
    return int(count.value)


def _number(number: Any) -> float:
    return float(number.millionths / 1e6)


class Usage(View):
    """Over all of a job's attempts."""

    __slots__ = ()
    cpu_seconds = plain(_number)
    wall_seconds = plain(_number)
    peak_memory_bytes = plain(int)
    input_tokens = plain(int)
    cache_read_tokens = plain(int)
    cache_write_tokens = plain(int)
    output_tokens = plain(int)
    calls = plain(int)


class RouteResponse(View):
    """What a route answered to a request or a prompt. The body is the job's stdout."""

    __slots__ = ()
    status = plain(int)
    request_id = plain(_text)


class Checkpoint(View):
    """A job's /workspace as it was at one moment."""

    __slots__ = ()
    job = plain(str)
    number = plain(int)
    attempt = plain(int)
    cause: Field[str] = Field(enum_name)
    at = plain(_time)


class Spending(View):
    """On one model, on one route, or on compute."""

    __slots__ = ()
    on = plain(str)
    cost = plain(_money)
    calls = plain(int)
    tokens = plain(int)


class Summary(View):
    """Of a job that a ceiling has stopped."""

    __slots__ = ()
    ceiling = plain(str)
    spent = plain(lambda items: [Spending(item) for item in items])
    last_calls: Field[list[str]] = plain(list)
    last_output = plain(str)
    checkpoint = optional(Checkpoint)


class ReplayVerdict(View):
    __slots__ = ()
    result: Field[Literal["matches", "differs"]] = Field(enum_name)
    difference = plain(_text)
    exchange = plain(int)


class Job(View):
    """A job as it was when the broker replied. Only get, wait and cancel give its output."""

    __slots__ = ()
    id = plain(str)
    tenant = plain(str)
    key = plain(_text)
    user = plain(_text)
    labels: Field[dict[str, str]] = plain(dict)
    state: Field[State] = Field(enum_name)
    waiting_for: Field[str | None] = Field(enum_name)
    reason: Field[str | None] = Field(enum_name)
    message = plain(_text)
    exit_code = optional(_count)
    signal = optional(_count)
    attempts = plain(int)
    stdout = plain(_output)
    stderr = plain(_output)
    output_truncated = plain(bool)
    output_partial = plain(bool)
    outputs: Field[list[str]] = plain(list)
    cost = plain(_money)
    usage = plain(Usage)
    created_at = plain(_time)
    started_at = optional(_time)
    finished_at = optional(_time)
    run_at = optional(_time)
    batch = plain(_text)
    custom_id = plain(_text)
    retry_of = plain(_text)
    response = optional(RouteResponse)
    webhook = plain(_text)
    delivery: Field[str | None] = Field(enum_name)
    content_removed_at = optional(_time)
    resume_of = plain(_text)
    fork_of = plain(_text)
    replay_of = plain(_text)
    replay = optional(ReplayVerdict)
    summary = optional(Summary)

    @property
    def done(self) -> bool:
        return self.state not in ("queued", "running")

    @property
    def stdout_bytes(self) -> bytes:
        return bytes(self._message.stdout.data)

    @property
    def stderr_bytes(self) -> bytes:
        return bytes(self._message.stderr.data)

    def _shown(self) -> list[str]:
        names = ("id", "tenant", "state", "waiting_for", "reason", "exit_code", "message")
        return [name for name in names if getattr(self, name) is not None]


class Progress(View):
    """How many of a batch's jobs are in each state, and what they have cost."""

    __slots__ = ()
    id = plain(str)
    jobs = plain(int)
    queued = plain(int)
    running = plain(int)
    succeeded = plain(int)
    failed = plain(int)
    stopped = plain(int)
    cancelled = plain(int)
    cost = plain(_money)
    cost_limit = optional(_money)
    created_at = plain(_time)


class LogPiece(NamedTuple):
    """`data` is exact. In `text`, a character that two pieces share comes with the second."""

    stream: Literal["stdout", "stderr"]
    data: bytes
    text: str
    attempt: int
