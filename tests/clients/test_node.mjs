// Tests of client/node. tests/e2e/node_test.c runs each group against a stack of its own.
import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import { test } from "node:test";

import { Client, LocalFile, PaddockError, newId } from "../../client/node/src/index.js";

const IDLE = { command: "true", pool: "idle" };
const BROKER = Number(process.env.BROKER_PID);
const client = new Client();

const shell = (command) => execSync(command, { encoding: "utf8" }).trim();
const count = (table) =>
  Number(shell(`psql "$PADDOCK_DATABASE" -Atc "select count(*) from paddock.${table}"`));
const range = (length) => [...Array(length).keys()];
const run = async (spec) => client.wait(await client.submit(spec));

async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

async function serve(handler) {
  const server = http.createServer(handler).listen(0, "127.0.0.1").unref();
  server.on("connection", (socket) => socket.unref());
  await once(server, "listening");
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

async function closedAddress() {
  const { server, url } = await serve();
  server.close();
  return url;
}

function jobs() {
  test("a job runs, and its key names it", async () => {
    const spec = {
      command: "echo o; exit 3",
      key: "k",
      run_at: new Date(0),
      labels: { "a b": "&" },
    };
    const job = await run(spec);
    assert.deepEqual([job.state, job.exit_code, job.stdout], ["failed", 3, "o\n"]);
    assert.deepEqual(await client.get(job.id), job);
    assert.equal((await client.submit(spec)).id, job.id);
    await assert.rejects(client.submit({ ...spec, priority: 1 }), { code: "conflict" });
    assert.equal((await all(client.list({ labels: { "a b": "&" } }))).length, 1);
    assert.equal((await client.retry(job)).retry_of, job.id);
  });

  test("a stopped job is resumed, forked and replayed", async () => {
    const command = "test -f saved && exec cat saved; echo kept >saved; sleep 60";
    const stopped = await run({ command, limits: { wall: "1s" } });
    assert.equal(stopped.summary.checkpoint.cause, "ceiling");

    const resumed = await client.wait(await client.resume(stopped, { limits: { wall: "1m" } }));
    assert.deepEqual([resumed.resume_of, resumed.stdout], [stopped.id, "kept\n"]);
    const changes = { command: "cat saved big | wc -c", files: { big: "x".repeat(100_000) } };
    const fork = await client.wait(await client.fork(stopped.id, { checkpoint: 1, ...changes }));
    assert.deepEqual([fork.fork_of, fork.stdout], [stopped.id, "100005\n"]);
    const replay = await client.wait(await client.replay(resumed));
    assert.deepEqual([replay.replay_of, replay.replay.result], [resumed.id, "matches"]);
  });

  test("a mistake is named", async () => {
    for (const [fields, message] of [
      [{ comand: "x" }, /^comand: unknown field/],
      [{ limits: { memory: 512 } }, /^limits.memory: /],
      [{ limits: { cost: NaN } }, /^cost: NaN/],
      [{ run_at: new Date("soon") }, /^run_at: Invalid Date/],
      [{ files: { a: { path: "own-file" } } }, /^files.a.path: unknown field/],
    ]) {
      await assert.rejects(client.submit({ ...IDLE, ...fields }), { code: "invalid", message });
    }
    await assert.rejects(client.get(newId()), { code: "not_found" });
    await assert.rejects(client.get(""), PaddockError);
    await assert.rejects(all(client.list({ user: "" })), { code: "invalid" });
  });

  test("a signal ends a wait and leaves the job, and a cancel ends both", async () => {
    const job = await client.submit(IDLE);
    const soon = () => ({ signal: AbortSignal.timeout(20) });
    await assert.rejects(client.wait(job, soon()), { name: "TimeoutError" });
    await assert.rejects(all(client.waitMany([job, job], soon())), { name: "TimeoutError" });
    await assert.rejects(all(client.logs(job, { follow: true, ...soon() })), {
      name: "TimeoutError",
    });
    await assert.rejects(client.submit(IDLE, { signal: AbortSignal.abort() }), {
      name: "AbortError",
    });
    const waits = range(100).map(() => client.wait(job));
    await client.cancel(job);
    for (const { state } of await Promise.all(waits)) assert.equal(state, "cancelled");
  });

  test("closing ends the calls that are open", async () => {
    const brief = new Client();
    const waiting = brief.wait(await brief.submit(IDLE));
    brief.close();
    await assert.rejects(waiting, /closed/);
  });

  test("logs come while the job runs", async () => {
    const job = await client.submit({
      command: "printf 'a\\303'; sleep 0.3; printf '\\251'; sleep 99",
    });
    const following = client.logs(job, { follow: true });
    for (let text = ""; text !== "aé";) text += (await following.next()).value.text;
    const stored = await all(client.logs(job));
    assert.equal(Buffer.concat(stored.map(({ data }) => data)).toString(), "aé");
    await client.cancel(job);
    assert.deepEqual(await all(following), []);
  });

  test("files of any size go in and come out", async () => {
    const large = randomBytes(1_000_001);
    writeFileSync("large", large);
    writeFileSync("empty", "");
    writeFileSync("tool", "#!/bin/sh\ncat large bytes text empty - >out/all; cp tool out", {
      mode: 0o755,
    });
    const local = ["large", "tool", "empty"].map((name) => [name, new LocalFile(name)]);
    const files = { ...Object.fromEntries(local), bytes: large.subarray(1, 70_000), text: "é" };
    const spec = {
      command: "mkdir out; ./tool",
      files,
      stdin: Uint8Array.of(255),
      outputs: ["out/*"],
    };
    const outputs = await client.files(await run(spec));
    const expected = Buffer.concat([large, files.bytes, Buffer.from("é"), spec.stdin]);
    assert.ok(expected.equals(await outputs.get("out/all").bytes()));
    await outputs.get("out/tool").save("copy");
    shell("cmp tool copy && test -x copy");
  });

  test("a file of several uploads is the same under its key", async () => {
    writeFileSync("huge", Buffer.alloc((32 << 20) + 5, "abcdefg"));
    const spec = { command: "cksum", stdin: new LocalFile("huge"), key: "huge" };
    const job = await run(spec);
    assert.equal(job.stdout.trim(), shell("cksum <huge"));
    assert.equal((await client.submit({ ...spec, stdin: readFileSync("huge") })).id, job.id);
  });

  test("results come in input order", async () => {
    const specs = range(50).map((n) => ({ command: `echo ${n}` }));
    const batch = await client.submitMany(specs, { cost: "3" });
    assert.deepEqual(
      (await all(batch.results())).map(({ stdout }) => Number(stdout)),
      range(50),
    );
    assert.equal(Number((await batch.progress()).cost_limit), 3);
    assert.deepEqual(await all((await client.submitMany([])).results()), []);
  });

  test("an interrupted upload carries on under its key", async () => {
    async function* links(length) {
      for (const n of range(length)) {
        yield { ...IDLE, user: "u", key: `link${n}`, after: n < 1000 ? [] : [`link${n - 1000}`] };
      }
    }
    const first = await client.submitMany(links(1), { key: "night/1" });
    const batch = await client.submitMany(links(2100), { key: "night/1" });
    assert.deepEqual([first.id, (await client.batch("night/1")).id], [batch.id, batch.id]);
    assert.deepEqual(
      (await all(batch.jobs())).map(({ key }) => key),
      range(2100).map((n) => `link${n}`),
    );
    assert.equal((await all(client.list({ user: "u", since: new Date(0) }))).length, 2100);
    assert.ok((await batch.cancel()) >= 1000);
  });

  test("a refused job is named by its place", async () => {
    const specs = [...Array(1002).fill(IDLE), { ...IDLE, limits: { wall: "soon" } }];
    const error = await client.submitMany(specs).catch((error) => error);
    assert.match(error.message, /^jobs\[1002\]: limits.wall/);
    assert.equal((await (await client.batch(error.id)).progress()).jobs, 1000);
  });

  test("the declarations have the fields of the messages", async () => {
    const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
    const fields = (text, opening, field) => {
      const body = text.split(`${opening} {\n`)[1].split("\n}")[0];
      return [...body.matchAll(field)].map((found) => found[1]).sort();
    };
    for (const name of ["JobSpec", "Limits", "RouteRequest", "Job", "JobUsage"]) {
      const declared = fields(
        read("client/node/paddock.d.ts"),
        `interface ${name}`,
        /^ {2}(\w+)/gm,
      );
      const defined = fields(
        read("proto/messages/job.proto"),
        `message ${name}`,
        /^ {2}\w.* (\w+) = /gm,
      );
      assert.deepEqual(
        declared.filter((field) => !field.endsWith("_base64")),
        defined.filter((field) => field !== "lineage"),
      );
    }
  });
}

function failures() {
  test("a wrong token or address is named", async () => {
    const stranger = await serve((_, response) => response.writeHead(404).end("<html>"));
    for (const [options, code, message] of [
      [{ token: "" }, "unauthenticated", /set PADDOCK_TOKEN/],
      [{ token: process.env.PADDOCK_TOKEN.slice(0, -3) }, "unauthenticated", /cut short/],
      [{ url: process.env.PADDOCK_URL }, "invalid", /not a broker's HTTP address/],
      [{ url: await closedAddress(), connectTimeoutMs: 50 }, "unavailable", /ECONNREFUSED/],
      [{ url: stranger.url }, "internal", /status 404, not as a broker/],
    ]) {
      await assert.rejects(async () => new Client(options).submit(IDLE), { code, message });
    }
  });

  test("a submit whose reply is lost is one job, with either kind of token", async () => {
    let tries = 0;
    const lossy = await serve((request, response) => {
      const { method, headers, url } = request;
      const onward = http.request(process.env.PADDOCK_HTTP + url, { method, headers }, (reply) => {
        if (++tries % 3 === 0) return reply.pipe(response);
        reply.resume();
        return tries % 3 === 1 ? response.destroy() : response.writeHead(502).end();
      });
      request.pipe(onward);
    });
    const signed = await client.request("POST", "/v1/signed-tokens", {
      body: { user: "u", submit: true },
    });
    await new Client({ url: lossy.url }).submit(IDLE);
    await new Client({ url: lossy.url, token: signed.token }).submit({ command: "true" });
    assert.deepEqual([tries, count("job")], [6, 2]);
  });

  test("calls outlast a killed broker and make no job twice", async () => {
    function* specs() {
      for (const n of range(6000)) {
        if (n === 5001) process.kill(BROKER, "SIGKILL");
        yield IDLE;
      }
    }
    const before = count("job");
    const job = await client.submit({ command: "echo a; sleep 0.5; echo b" });
    const following = client.logs(job, { follow: true });
    const first = (await following.next()).value;
    const [batch, ended, rest] = await Promise.all([
      client.submitMany(specs()),
      client.wait(job),
      all(following),
      ...range(300).map(() => client.submit(IDLE)),
    ]);
    assert.equal((await batch.progress()).jobs, 6000);
    assert.equal(ended.stdout, "a\nb\n");
    assert.equal([first, ...rest].map(({ text }) => text).join(""), "a\nb\n");
    assert.equal(count("job"), before + 6301);
  });
}

function failover() {
  test("a call moves from a frozen broker to its standby", async () => {
    const spare = await closedAddress();
    const flags = [
      "--listen",
      "tcp://127.0.0.1:*",
      "--http",
      new URL(spare).host,
      "--ready-fd",
      "1",
    ];
    const standby = spawn("paddock", ["broker", ...flags], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    try {
      await once(standby.stdout, "data");
      const both = new Client({ url: `${spare},${process.env.PADDOCK_HTTP}` });
      const before = await both.submit(IDLE);
      process.kill(BROKER, "SIGSTOP");
      const after = await both.submit(IDLE);
      assert.deepEqual(
        (await all(both.list())).map(({ id }) => id),
        [after.id, before.id],
      );
    } finally {
      process.kill(BROKER, "SIGCONT");
      standby.kill();
    }
  });
}

({ jobs, failures, failover })[process.argv[2]]();
