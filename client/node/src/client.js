/** The calls that users make. paddock.d.ts describes them. */
/** @import * as Api from "../paddock.js" */
import { StringDecoder } from "node:string_decoder";

import { Batch, PAGE_JOBS } from "./batch.js";
import { PaddockError } from "./error.js";
import { OutputFile, Packer } from "./files.js";
import { bytesOf, encode } from "./json.js";
import { pipeline } from "./pipeline.js";
import { newId, submitBatch, submitOne } from "./submit.js";
import { Transport } from "./transport.js";

const POLL_MS = 20_000; // within a proxy's usual timeout
const WAITS_IN_FLIGHT = 32;

/**
 * @param {Api.JobName} job
 * @param {string} action
 * @param {Api.Abortable | undefined} options
 */
function about(job, action, options) {
  const { id, tenant } = typeof job === "string" ? { id: job, tenant: undefined } : job;
  if (!id) throw new PaddockError("invalid", "name a job, or its id; was its promise awaited?");
  const path = `/v1/jobs/${encodeURIComponent(id)}${action}`;
  return { path, query: { tenant }, signal: options?.signal };
}

/**
 * The same call, held by the broker until there is news.
 * @param {import("./transport.js").Call} call
 */
function held(call) {
  return { ...call, query: { ...call.query, wait: `${POLL_MS}ms` }, silentMs: POLL_MS };
}

/** @implements {Api.Client} */
export class Client {
  #transport;

  /** @param {Api.ClientOptions} options */
  constructor(options = {}) {
    this.#transport = new Transport(options);
  }

  close() {
    this.#transport.close();
  }

  /** @type {Api.Client["submit"]} */
  submit(spec, options) {
    return submitOne(this.#transport, spec, options?.signal);
  }

  /** @type {Api.Client["submitMany"]} */
  async submitMany(specs, options = {}) {
    return new Batch(this, this.#transport, await submitBatch(this.#transport, specs, options));
  }

  /** @type {Api.Client["batch"]} */
  async batch(idOrKey, options) {
    const { id } = await new Batch(this, this.#transport, String(idOrKey)).progress(options);
    return new Batch(this, this.#transport, id);
  }

  /** @type {Api.Client["get"]} */
  async get(job, options) {
    return this.#transport.json(about(job, "", options));
  }

  /** @type {Api.Client["cancel"]} */
  async cancel(job, options) {
    return this.#transport.json({ method: "POST", ...about(job, "/cancel", options) });
  }

  /** @type {Api.Client["retry"]} */
  async retry(job, options) {
    return this.#transport.json({ method: "POST", ...about(job, "/retry", options) });
  }

  /** @type {Api.Client["resume"]} */
  async resume(job, { signal, ...fields } = {}) {
    return this.#rerun(about(job, "/resume", { signal }), fields);
  }

  /** @type {Api.Client["fork"]} */
  async fork(job, { signal, checkpoint, limits, ...given } = {}) {
    // A large file is stored for one tenant, which an admin need not have named.
    const { tenant } = await this.get(job, { signal });
    const changes = await new Packer(this.#transport, signal).pack(given, tenant);
    return this.#rerun(about(job, "/fork", { signal }), { checkpoint, limits, changes });
  }

  /** @type {Api.Client["replay"]} */
  async replay(job, options) {
    return this.#rerun(about(job, "/replay", options), {});
  }

  /**
   * @param {import("./transport.js").Call} call
   * @param {object} fields
   */
  #rerun(call, fields) {
    const body = encode({ ...fields, new_id: newId() });
    return this.#transport.json({ method: "POST", ...call, body });
  }

  /** @type {Api.Client["wait"]} */
  async wait(job, options) {
    for (;;) {
      const now = await this.#transport.json(held(about(job, "", options)));
      if (now.state !== "queued" && now.state !== "running") return now;
    }
  }

  /** @type {Api.Client["waitMany"]} */
  waitMany(jobs, options) {
    return pipeline(jobs, WAITS_IN_FLIGHT, options?.signal, (job, signal) =>
      this.wait(job, { signal }),
    );
  }

  /** @type {Api.Client["logs"]} */
  async *logs(job, options = {}) {
    const base = about(job, "/logs", options);
    const query = { ...base.query, format: "json", attempt: 0, chunk: 0 };
    /** @type {Record<string, StringDecoder>} */
    const decoders = {};
    for (;;) {
      const call = { ...base, query };
      const page = await this.#transport.json(options.follow ? held(call) : call);
      const { attempt, chunk } = page;
      for (const piece of page.pieces ?? []) {
        const data = bytesOf(piece, "data");
        const decoder = (decoders[attempt + piece.stream] ??= new StringDecoder());
        yield { stream: piece.stream, data, text: decoder.write(data), attempt };
      }
      if (page.job || !(options.follow || page.more)) return;
      Object.assign(query, { attempt, chunk });
    }
  }

  /** @type {Api.Client["files"]} */
  async files(job, options) {
    const { tenant, files = {} } = await this.#transport.json(about(job, "/files", options));
    const paths = Object.keys(files).sort();
    return new Map(
      paths.map((path) => [path, new OutputFile(this.#transport, tenant, files[path])]),
    );
  }

  /** @type {Api.Client["list"]} */
  async *list({ labels = {}, ...filter } = {}, { signal } = {}) {
    const named = Object.entries(labels).map(([name, value]) => [`labels.${name}`, value ?? ""]);
    const query = { ...filter, ...Object.fromEntries(named), limit: 100 };
    do {
      const page = await this.#transport.json({ path: "/v1/jobs", query, signal });
      yield* page.jobs ?? [];
      Object.assign(query, { cursor: page.cursor, limit: PAGE_JOBS });
    } while (query.cursor);
  }

  /** @type {Api.Client["request"]} */
  async request(method, path, { query, body, signal } = {}) {
    const text = body === undefined ? undefined : encode(body);
    const resendKey = method === "POST" && path === "/v1/jobs" ? newId() : undefined;
    return this.#transport.json({ method, path, query, body: text, resendKey, signal });
  }
}
