"""The calls that users make."""

import codecs
import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import Any, Self, Unpack

from ._channel import SHORTEST_PATIENCE, Brokers, Call
from ._dealer import bad_address, read_token
from ._errors import InvalidError, UnauthenticatedError
from ._files import OutputFile, Packer
from ._messages import MESSAGES, unpack
from ._pool import Pool
from ._spec import Changes, JobSpec, Limits, Money, Time, encode, new_id
from ._submit import Upload, submit_one
from ._views import Job, LogPiece, Progress, State, enum_name

Timeout = float | timedelta | None

CONNECT_TIMEOUT = 2.5
LONGEST_POLL = 60.0
REPLY_GRACE = 1.0  # for the reply to a wait whose time is up
WAITS_IN_FLIGHT = 64
PAGE_JOBS = 1000


def _deadline(timeout: Timeout) -> float:
    seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
    return math.inf if seconds is None else time.monotonic() + seconds


def _addresses(url: str | None) -> list[str]:
    if not url:
        raise InvalidError("no broker is named: pass `url`, or set PADDOCK_URL")
    addresses = [address.strip() for address in url.split(",")]
    for address in addresses:
        if not address.startswith(("tcp://", "ipc://")):
            raise bad_address(address)
    return addresses


class Client:
    """A way to the brokers, which any number of threads may share. It connects at its first call.

    The defaults are $PADDOCK_URL, $PADDOCK_TOKEN and $PADDOCK_TENANT. A call is sent again after a
    broken connection, for up to `reconnect_timeout` seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        tenant: str | None = None,
        connect_timeout: float | None = None,
        reconnect_timeout: float = 60,
    ) -> None:
        addresses = _addresses(os.getenv("PADDOCK_URL") if url is None else url)
        token = os.getenv("PADDOCK_TOKEN") if token is None else token
        if not token:
            raise UnauthenticatedError("there is no token: pass `token`, or set PADDOCK_TOKEN")
        if connect_timeout is None:
            connect_timeout = CONNECT_TIMEOUT + SHORTEST_PATIENCE * (len(addresses) - 1)
        self._tenant = os.getenv("PADDOCK_TENANT", "") if tenant is None else tenant
        self._pool = Pool(Brokers(addresses, read_token(token), connect_timeout, reconnect_timeout))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.close()

    def submit(self, spec: JobSpec | None = None, /, **fields: Unpack[JobSpec]) -> Job:
        """Returns once the job is committed. Keywords override the fields of `spec`."""
        return Job(submit_one(self._pool, self._tenant, {**(spec or {}), **fields}))

    def submit_many(
        self, specs: Iterable[JobSpec], *, key: str | None = None, cost: Money | None = None
    ) -> "Batch":
        """Sends any number of jobs as one batch, in parts and in bounded memory.

        With a `key`, the same call again adds only what is missing. `cost` limits them together.
        """
        if isinstance(specs, Mapping):
            raise InvalidError("submit_many takes an iterable of jobs; for one job, use submit")
        name = {"key": key} if key else {"id": new_id()}
        upload = Upload(self._pool, self._tenant, {**name, "cost": cost})
        upload.run(specs)
        return Batch(self, upload.id or new_id(), empty=upload.count == 0)

    def batch(self, id_or_key: str) -> "Batch":
        return Batch(self, Batch(self, id_or_key).progress().id)

    def get(self, job: Job | str) -> Job:
        return Job(self._ask("Job", self._about("get", job)))

    def cancel(self, job: Job | str) -> Job:
        """A job that has ended stays as it is."""
        return Job(self._ask("Job", self._about("cancel", job)))

    def retry(self, job: Job | str) -> Job:
        """A new job with the spec of one that did not succeed."""
        return Job(self._ask("Job", self._about("retry", job)))

    def resume(self, job: Job | str, *, limits: Limits | None = None) -> Job:
        """A new job that goes on from the latest checkpoint, with the limits that change."""
        return self._rerun("resume", job, limits=limits)

    def fork(
        self,
        job: Job | str,
        *,
        checkpoint: int | None = None,
        limits: Limits | None = None,
        **changes: Unpack[Changes],
    ) -> Job:
        """A variant that starts from a checkpoint, by default the latest."""
        # A large file is stored for one tenant, which an admin need not have named.
        job = job if isinstance(job, Job) else self.get(job)
        packed = Packer(self._pool, job.tenant).pack(changes)
        return self._rerun("fork", job, checkpoint=checkpoint, limits=limits, changes=packed)

    def replay(self, job: Job | str) -> Job:
        """A new job on the recorded replies. Once it has ended, its `replay` is the verdict."""
        return self._rerun("replay", job)

    def wait(self, job: Job | str, timeout: Timeout = None) -> Job:
        """The job once it has ended, in any state. After TimeoutError it goes on."""
        return self._wait(job, _deadline(timeout))

    def wait_many(self, jobs: Iterable[Job | str], timeout: Timeout = None) -> Iterator[Job]:
        """Each job once it has ended, in the order given. The timeout is for all of them."""
        if isinstance(jobs, str):
            raise InvalidError("wait_many takes an iterable of jobs; for one job, use wait")
        deadline = _deadline(timeout)
        polls = (self._poll(job, deadline) for job in jobs)
        for reply in self._pool.pipeline(polls, WAITS_IN_FLIGHT, deadline + REPLY_GRACE):
            job = Job(unpack("Job", reply))
            yield job if job.done else self._wait(job, deadline)

    def logs(self, job: Job | str, *, follow: bool = False) -> Iterator[LogPiece]:
        """What the latest attempt has printed; with `follow`, until the job ends."""
        cursor = {"attempt": 0, "chunk": 0, "wait": f"{LONGEST_POLL:g}s" if follow else None}
        decoders: dict[tuple[int, str], codecs.IncrementalDecoder] = {}
        while True:
            page = self._ask("LogsReply", self._about("logs", job, **cursor))
            for piece in page.pieces:
                stream = enum_name(piece, "stream")
                decoder = decoders.setdefault(
                    (page.attempt, stream), codecs.getincrementaldecoder("utf-8")("replace")
                )
                yield LogPiece(stream, piece.data, decoder.decode(piece.data), page.attempt)
            if page.HasField("job") or not (follow or page.more):
                return
            cursor.update(attempt=page.attempt, chunk=page.chunk)

    def files(self, job: Job | str) -> dict[str, OutputFile]:
        """The outputs of a job that has ended, by path."""
        reply = self._ask("FilesReply", self._about("files", job))
        return {
            path: OutputFile(self._pool, reply.tenant, reply.files[path])
            for path in sorted(reply.files)
        }

    def list(
        self,
        *,
        state: State | None = None,
        labels: Mapping[str, str] | None = None,
        user: str | None = None,
        batch: str | None = None,
        since: Time | None = None,
        until: Time | None = None,
        tenant: str | None = None,
    ) -> Iterator[Job]:
        """The jobs that match, newest first and without output, a page at a time."""
        query = {"state": state, "labels": labels, "user": user, "batch": batch}
        if "" in (state, user, batch, tenant):
            raise InvalidError("a filter is empty, and would match every job; pass None for that")
        page, limit = None, 100
        while page is None or page.cursor:
            where = {"since": since, "until": until, "limit": limit, "cursor": page and page.cursor}
            page = self._ask("ListReply", self._call("list", query | where, tenant))
            yield from map(Job, page.jobs)
            limit = PAGE_JOBS

    def _call(self, operation: str, fields: Mapping[str, Any], tenant: str | None = None) -> Call:
        return Call(operation, tenant or self._tenant, encode(fields))

    def _about(self, operation: str, job: Job | str, **fields: Any) -> Call:
        if isinstance(job, Job):
            return self._call(operation, {"id": job.id, **fields}, job.tenant)
        return self._call(operation, {"id": job, **fields})

    def _ask(self, kind: str, call: Call, deadline: float = math.inf) -> Any:
        return unpack(kind, self._pool.call(call, deadline))

    def _rerun(self, operation: str, job: Job | str, **fields: Any) -> Job:
        return Job(self._ask("Job", self._about(operation, job, new_id=new_id(), **fields)))

    def _poll(self, job: Job | str, deadline: float) -> Call:
        seconds = min(max(deadline - time.monotonic(), 0), LONGEST_POLL)
        return self._about("get", job, wait=f"{math.ceil(seconds * 1000)}ms")

    def _wait(self, job: Job | str, deadline: float) -> Job:
        while True:
            job = Job(self._ask("Job", self._poll(job, deadline), deadline + REPLY_GRACE))
            if job.done:
                return job
            if time.monotonic() >= deadline:
                raise TimeoutError(f"job {job.id} is still {job.state}")


class Batch:
    """Jobs that were submitted together. Client.submit_many and Client.batch give one."""

    def __init__(self, client: Client, id: str, *, empty: bool = False) -> None:
        self._client = client
        self._empty = empty  # the broker knows a batch only by its jobs
        self.id = id

    def __repr__(self) -> str:
        return f"Batch(id={self.id!r})"

    def progress(self) -> Progress:
        return Progress(self._ask("Batch", "batch_get", batch=self.id))

    def jobs(self) -> Iterator[Job]:
        """As they are now, in input order and without output."""
        first = 0
        while True:
            page = self._ask(
                "BatchJobsReply", "batch_jobs", batch=self.id, first_index=first, limit=PAGE_JOBS
            )
            yield from map(Job, page.jobs)
            if not (first := page.next_index):
                return

    def results(self, timeout: Timeout = None) -> Iterator[Job]:
        """Each job once it has ended, in input order and with its output."""
        return self._client.wait_many(self.jobs(), timeout)

    def cancel(self) -> int:
        """Cancels the jobs that have not ended, and counts them."""
        return int(self._ask("BulkReply", "cancel_many", filter={"batch": self.id}).count)

    def _ask(self, kind: str, operation: str, **fields: Any) -> Any:
        if self._empty:
            return MESSAGES[kind]()
        return self._client._ask(kind, self._client._call(operation, fields))
