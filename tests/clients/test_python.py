"""Tests of client/python. tests/e2e/python_test.c runs each class against a stack of its own."""

import base64
import hashlib
import os
import signal
import socket
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import islice
from pathlib import Path
from uuid import uuid4

import paddock
from paddock._channel import Call

IDLE = {"command": "true", "pool": "idle"}


def shell(command):
    return subprocess.check_output(command, shell=True, text=True).strip()


def sql(query):
    return shell(f'psql "$PADDOCK_DATABASE" -Atc "{query}"')


def broker_pid():
    return int(os.environ["BROKER_PID"])


def closed_address():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{unused.getsockname()[1]}"


class Case(unittest.TestCase):
    def setUp(self):
        self.client = self.enterContext(paddock.Client())

    def run_job(self, **spec):
        return self.client.wait(self.client.submit(**spec), 60)


class Jobs(Case):
    def test_a_result_has_python_types(self):
        job = self.run_job(command=r"printf 'a\377'; echo e >&2; exit 3", labels={"a": "b"})
        self.assertEqual((job.state, job.reason, job.exit_code), ("failed", "exit", 3))
        self.assertEqual((job.stdout_bytes, job.stdout, job.stderr), (b"a\xff", "a\ufffd", "e\n"))
        self.assertEqual((job.labels, job.signal, job.key), ({"a": "b"}, None, None))
        self.assertGreater(job.cost, Decimal(0))
        self.assertGreater(job.usage.wall_seconds, 0)
        self.assertLess(abs(datetime.now(UTC) - job.finished_at), timedelta(minutes=2))
        self.assertEqual(self.client.get(job.id), job)
        self.assertEqual(self.client.retry(job).retry_of, job.id)

    def test_a_stopped_job_is_resumed_forked_and_replayed(self):
        command = "test -f saved && exec cat saved; echo kept >saved; sleep 60"
        stopped = self.run_job(command=command, limits={"wall": "1s"})
        self.assertEqual(stopped.summary.checkpoint.cause, "ceiling")
        self.assertEqual(sum(each.cost for each in stopped.summary.spent), stopped.cost)

        resumed = self.client.wait(self.client.resume(stopped, limits={"wall": "1m"}), 60)
        self.assertEqual((resumed.resume_of, resumed.stdout), (stopped.id, "kept\n"))
        changes = {"command": "cat saved big | wc -c", "files": {"big": b"x" * 100_000}}
        fork = self.client.wait(self.client.fork(stopped.id, checkpoint=1, **changes), 60)
        self.assertEqual((fork.fork_of, fork.stdout), (stopped.id, "100005\n"))
        replay = self.client.wait(self.client.replay(resumed), 60)
        self.assertEqual((replay.replay_of, replay.replay.result), (resumed.id, "matches"))

    def test_python_values_and_spellings_make_the_same_job(self):
        spelled = {
            "command": ["true"],
            "key": "same",
            "run_at": "2099-01-01T01:00:00+01:00",
            "limits": {"wall": "1h30m", "memory": "0.5 GiB", "cost": "100"},
        }
        job = self.client.submit(spelled)
        again = self.client.submit(
            spelled,
            command=("true",),
            run_at=datetime(2099, 1, 1, tzinfo=UTC),
            limits={"wall": timedelta(minutes=90), "memory": "512Mi", "cost": Decimal("1E+2")},
        )
        self.assertEqual((again.id, again.run_at.year, again.waiting_for), (job.id, 2099, "time"))
        with self.assertRaises(paddock.ConflictError):
            self.client.submit(spelled, priority=1)
        self.assertNotIn("id", spelled)
        mine = uuid4()
        self.assertEqual(self.client.submit(IDLE, id=mine).id, str(mine))

    def test_a_mistake_is_named(self):
        for fields, message in [
            ({"comand": "x"}, '^comand: unknown field; did you mean "command"'),
            ({"limits": {"memory": 512}}, "^limits.memory: "),
            ({"run_at": datetime(2099, 1, 1)}, "^run_at: .*zone"),
            ({"env": {"A": object()}}, "of type object"),
            ({"env": {"A": "a\0b"}}, "NUL"),
            ({"limits": {"cores": float("nan")}}, "float"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(paddock.InvalidError, message):
                self.client.submit(IDLE, **fields)
        with self.assertRaises(paddock.NotFoundError):
            self.client.get(paddock.new_id())
        with self.assertRaises(paddock.InvalidError):
            next(self.client.list(user=""))
        with self.assertRaises(paddock.LimitError):
            self.client.submit(prompt="x" * (17 << 20))

    def test_the_broker_takes_one_bounded_object_of_json(self):
        for call, code, message in [
            (Call("list", "", b"[{}]"), "invalid", "not an array"),
            (Call("list", "", b"{}{}"), "invalid", "several objects"),
            (Call("list", "", b'{"limit":1'), "invalid", "not closed"),
            (Call("list", "", b"{}", b"\x10\x01"), "invalid", "not both"),
            (Call("submit", "", b'{"jobs":[%b{}]}' % (b"{}," * 100_000)), "limit", "in parts"),
        ]:
            error = self.client._pool.call(call).error
            self.assertEqual(error.code, code)
            self.assertIn(message, error.message)

    def test_a_wait_times_out_and_a_cancel_ends_it(self):
        job = self.client.submit(IDLE)
        for timeout in (0, timedelta(milliseconds=20)):
            with self.assertRaisesRegex(TimeoutError, "still queued"):
                self.client.wait(job, timeout)
            with self.assertRaisesRegex(TimeoutError, "still queued"):
                list(self.client.wait_many([job], timeout))
        with ThreadPoolExecutor() as threads:
            waiting = threads.submit(self.client.wait, job.id)
            self.client.cancel(job)
            self.assertEqual(waiting.result().state, "cancelled")

    def test_logs_come_while_the_job_runs(self):
        job = self.client.submit(command=r"printf 'a\303'; sleep 0.3; printf '\251'; sleep 100")
        following, text = self.client.logs(job, follow=True), ""
        while text != "aé":
            text += next(following).text
        self.assertEqual(b"".join(piece.data for piece in self.client.logs(job)), "aé".encode())
        self.assertEqual(self.client.get(job).state, "running")
        self.client.cancel(job)
        self.assertEqual(list(following), [])

    def test_files_of_any_size_go_in_and_come_out(self):
        large = os.urandom(5_000_001)
        Path("large").write_bytes(large)
        Path("tool").write_text("#!/bin/sh\ncat large bytes text empty - >out/all; cp tool out")
        Path("tool").chmod(0o755)
        Path("empty").touch()
        files = {name: Path(name) for name in ("large", "tool", "empty")}
        spec = {"files": {**files, "bytes": large[:70_000], "text": "é"}, "stdin": b"\xff"}
        spec |= {"command": "mkdir out; ./tool", "outputs": ["out/*"], "key": "files"}
        job = self.run_job(**spec)
        outputs = self.client.files(job)
        self.assertEqual(list(outputs), ["out/all", "out/tool"])
        self.assertTrue(outputs["out/all"].read() == large + large[:70_000] + b"\xc3\xa9\xff")
        outputs["out/tool"].save("copy")
        shell("cmp tool copy && test -x copy")
        self.assertEqual(self.client.submit(spec).id, job.id)

    def test_threads_and_forked_children_share_a_client(self):
        def echo(number):
            return int(self.run_job(command=f"echo {number}").stdout)

        with ThreadPoolExecutor(8) as threads:
            self.assertEqual(list(threads.map(echo, range(40))), list(range(40)))
        if (child := os.fork()) == 0:
            try:
                os._exit(echo(7))
            finally:
                os._exit(1)
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 7)
        self.assertEqual(echo(8), 8)
        self.client.close()
        with self.assertRaisesRegex(paddock.InvalidError, "closed"):
            echo(9)

    def test_a_client_that_is_never_closed_lets_its_program_end(self):
        program = (
            "import paddock, threading\n"
            "for _ in range(50): paddock.Client().submit(command='x', pool='idle')\n"
            "client = paddock.Client(); job = client.submit(command='x', pool='idle')\n"
            "threading.Thread(target=client.wait, args=[job], daemon=True).start()\n"
            "client.get(job)"
        )
        subprocess.run([sys.executable, "-Bc", program], check=True, timeout=60)


class Batches(Case):
    def test_results_come_in_input_order(self):
        batch = self.client.submit_many(({"command": f"echo {n}"} for n in range(80)), cost=3)
        self.assertEqual([int(job.stdout) for job in batch.results()], list(range(80)))
        self.assertEqual((batch.progress().succeeded, batch.progress().cost_limit), (80, 3))

    def test_an_interrupted_upload_carries_on_under_its_key(self):
        def jobs():
            for n in range(2500):
                after = [f"link{n - 1000}"] if n >= 1000 else []
                yield {**IDLE, "key": f"link{n}", "after": after, "user": "u"}

        first = self.client.submit_many(islice(jobs(), 1), key="night")
        batch = self.client.submit_many(jobs(), key="night")
        self.assertEqual({first.id, self.client.batch("night").id}, {batch.id})
        self.assertEqual([job.key for job in batch.jobs()], [f"link{n}" for n in range(2500)])
        self.assertEqual(len({job.id for job in self.client.list(user="u", state="queued")}), 2500)
        self.assertEqual(list(self.client.list(until=datetime(2020, 1, 1, tzinfo=UTC))), [])
        self.assertGreaterEqual(batch.cancel(), 1000)
        self.assertEqual(self.client.wait(next(batch.jobs())).state, "cancelled")

    def test_a_refused_job_is_named_by_its_place(self):
        for bad in ({"limits": {"wall": "soon"}}, {"after": ["nothing"]}):
            with self.assertRaisesRegex(paddock.PaddockError, r"^jobs\[1002\]: ") as caught:
                self.client.submit_many([IDLE] * 1002 + [IDLE | bad])
            self.assertEqual([fault.place for fault in caught.exception.faults], [1002])
            self.assertEqual(self.client.batch(caught.exception.id).progress().jobs, 1000)

    def test_no_jobs_are_an_empty_batch(self):
        batch = self.client.submit_many([])
        self.assertEqual((list(batch.results()), batch.cancel(), batch.progress().jobs), ([], 0, 0))

    def test_large_jobs_go_in_small_parts_and_share_a_blob(self):
        shared = os.urandom(100_000)
        spec = {**IDLE, "stdin": "x" * 60_000, "files": {"shared": shared}}
        count = "select count(*) from paddock.blob_chunk"
        before = int(sql(count))
        self.assertEqual(self.client.submit_many([spec] * 300).progress().jobs, 300)
        self.assertEqual(int(sql(count)), before + 1)


class Failures(Case):
    def test_a_wrong_token_or_address_is_named(self):
        def token(raw):
            raw += hashlib.blake2b(raw, digest_size=32).digest()[:4]
            return "paddock_" + base64.urlsafe_b64encode(raw).decode().rstrip("=")

        good = os.environ["PADDOCK_TOKEN"]
        keys = base64.urlsafe_b64decode(good[8:] + "=")[:64]
        for options, code, message in [
            ({"token": ""}, "unauthenticated", "set PADDOCK_TOKEN"),
            ({"token": good[:-3]}, "unauthenticated", "cut short"),
            ({"token": token(os.urandom(32) + keys[32:])}, "unauthenticated", "unknown or revoked"),
            ({"token": token(keys[:32] + os.urandom(32))}, "unauthenticated", "was made for"),
            ({"url": "localhost:7420"}, "invalid", "not a broker's address"),
            ({"url": "tcp://127.0.0.1"}, "invalid", "not a broker's address"),
            ({"url": closed_address(), "connect_timeout": 0.1}, "unavailable", "no broker"),
        ]:
            with self.subTest(message):
                with self.assertRaisesRegex(paddock.PaddockError, message) as caught:
                    paddock.Client(**options).submit(IDLE)
                self.assertEqual(caught.exception.code, code)

    def test_calls_outlast_a_killed_broker_and_make_no_job_twice(self):
        def jobs():
            for n in range(6000):
                if n == 5001:
                    os.kill(broker_pid(), signal.SIGKILL)
                yield {**IDLE, "user": "bulk"}

        job = self.client.submit(command="echo a; sleep 0.5; echo b")
        following = self.client.logs(job, follow=True)
        text = next(following).text
        with ThreadPoolExecutor() as threads:
            waiting = threads.submit(self.client.wait, job)
            singles = threads.submit(lambda: {self.client.submit(IDLE).id for _ in range(300)})
            self.assertEqual(self.client.submit_many(jobs()).progress().jobs, 6000)
            self.assertEqual(len(singles.result()), 300)
            self.assertEqual(waiting.result().stdout, "a\nb\n")
        self.assertEqual(text + "".join(piece.text for piece in following), "a\nb\n")
        self.assertEqual(sql("select count(*) from paddock.job"), "6301")


class Failover(unittest.TestCase):
    def test_a_call_moves_from_a_frozen_broker_to_its_standby(self):
        standby = subprocess.Popen(
            ["paddock", "broker", "--listen", "tcp://127.0.0.1:*", "--ready-fd", "1"],
            stdout=subprocess.PIPE,
            env={name: value for name, value in os.environ.items() if "HTTP" not in name},
        )
        self.enterContext(standby)
        self.addCleanup(standby.terminate)
        spare = standby.stdout.readline().decode().split()[0]
        url = f"{closed_address()},{spare},{os.environ['PADDOCK_URL']}"
        client = self.enterContext(paddock.Client(url))
        before = client.submit(IDLE)

        frozen = broker_pid()
        os.kill(frozen, signal.SIGSTOP)
        self.addCleanup(os.kill, frozen, signal.SIGCONT)
        after = client.submit(IDLE)
        self.assertEqual([job.id for job in client.list()], [after.id, before.id])


class Schema(unittest.TestCase):
    def test_the_types_have_the_fields_of_the_messages(self):
        import describe_messages

        messages = describe_messages.all_messages()
        shipped = Path(paddock.__file__).with_name("messages.binpb").read_bytes()
        self.assertTrue(shipped == describe_messages.describe(), describe_messages.__doc__)

        def fields(name):
            return {field.name for field in messages[name].field} - {"lineage"}

        for name in ("JobSpec", "Limits", "Retry", "Concurrency", "RouteRequest", "Checkpointing"):
            self.assertEqual(set(getattr(paddock, name).__annotations__), fields(name))
        for view, name in (("Job", "Job"), ("Usage", "JobUsage"), ("Progress", "Batch")):
            self.assertEqual(fields(name) - set(dir(getattr(paddock, view))), set())
        for name in ("Summary", "ReplayVerdict"):
            self.assertEqual(fields(name) - set(dir(getattr(paddock, name))), set())


if __name__ == "__main__":
    unittest.main()
