/** Files to and from jobs: inline when small, and otherwise as blobs. */
/** @import * as Api from "../paddock.js" */
/** @import { Transport } from "./transport.js" */
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { readFile, stat, writeFile } from "node:fs/promises";

import { bytesOf, encode } from "./json.js";
import { pipeline } from "./pipeline.js";

const CHUNK_BYTES = 256 << 10;
const WINDOW = 8;
const UPLOAD_BYTES = 32 << 20;
const STORING_MS = 30_000;
const INLINE_FILE_BYTES = 64 << 10;
const INLINE_JOB_BYTES = 1 << 20;
const REMEMBERED_BLOBS = 1024;

/** A class, so that no JSON that a service passes on can name one of its files. */
export class LocalFile {
  /** @param {string | URL} path */
  constructor(path) {
    this.path = path;
  }
}

/** @param {Iterable<Buffer> | AsyncIterable<Buffer>} source */
async function* uploadParts(source) {
  /** @type {Buffer[]} */
  let held = [];
  let size = 0;
  for await (const data of source) {
    held.push(data);
    for (size += data.length; size >= UPLOAD_BYTES; size -= UPLOAD_BYTES) {
      /** @type {Buffer} */
      const all = held.length === 1 ? held[0] : Buffer.concat(held);
      yield all.subarray(0, UPLOAD_BYTES);
      held = [all.subarray(UPLOAD_BYTES)];
    }
  }
  if (size > 0) yield Buffer.concat(held);
}

/** @param {Api.JobSpec} spec */
export function hasFiles(spec) {
  return Boolean(spec?.files || spec?.stdin);
}

/** Serves one submit, in which a file that many jobs share is sent once. */
export class Packer {
  #transport;
  #signal;
  /** @type {string | undefined} */
  #tenant;
  #room = 0;
  /** @type {Map<string, object>} */
  #blobs = new Map();

  /**
   * @param {Transport} transport
   * @param {AbortSignal | undefined} signal
   */
  constructor(transport, signal) {
    this.#transport = transport;
    this.#signal = signal;
  }

  /**
   * The job as JSON, once its large files are stored.
   * @param {Api.JobSpec} spec
   */
  async encode(spec) {
    return encode(await this.pack(spec, spec.tenant));
  }

  /**
   * @param {Api.JobSpec} spec
   * @param {string | undefined} tenant
   */
  async pack(spec, tenant) {
    this.#tenant = tenant || undefined;
    this.#room = INLINE_JOB_BYTES;
    const files = [];
    for (const [path, content] of Object.entries(spec.files ?? {})) {
      files.push([path, await this.#pack(content)]);
    }
    return { ...spec, files: Object.fromEntries(files), stdin: await this.#pack(spec.stdin) };
  }

  /** @param {unknown} content */
  async #pack(content) {
    if (content instanceof LocalFile) return this.#packLocal(content.path);
    if (typeof content !== "string" && !(content instanceof Uint8Array)) return content;
    const data = Buffer.from(content);
    if (this.#fits(data.length)) return { content_base64: data.toString("base64") };
    return this.#store(createHash("sha256").update(data).digest("hex"), () => [data]);
  }

  /** @param {string | URL} path */
  async #packLocal(path) {
    const status = await stat(path);
    const executable = (status.mode & 0o100) !== 0;
    // A pipe, or a file of /proc, tells no size.
    const hasSize = status.isFile() && status.size > 0;
    if (hasSize && this.#fits(status.size)) {
      return { content_base64: await readFile(path, "base64"), executable };
    }
    const read = () => createReadStream(path, { highWaterMark: CHUNK_BYTES });
    const identity = `${status.dev} ${status.ino} ${status.ctimeMs}`;
    return {
      ...(await (hasSize ? this.#store(identity, read) : this.#upload(read()))),
      executable,
    };
  }

  /** @param {number} size */
  #fits(size) {
    const fits = size <= Math.min(this.#room, INLINE_FILE_BYTES);
    if (fits) this.#room -= size;
    return fits;
  }

  /**
   * @param {string} identity
   * @param {() => Iterable<Buffer> | AsyncIterable<Buffer>} read
   */
  async #store(identity, read) {
    const key = `${this.#tenant ?? ""} ${identity}`;
    const file = this.#blobs.get(key) ?? (await this.#upload(read()));
    this.#blobs.delete(key);
    this.#blobs.set(key, file);
    const [oldest] = this.#blobs.keys();
    if (this.#blobs.size > REMEMBERED_BLOBS) this.#blobs.delete(oldest);
    return file;
  }

  /**
   * @param {Iterable<Buffer> | AsyncIterable<Buffer>} source
   * @returns {Promise<object>}
   */
  async #upload(source) {
    const hash = createHash("sha256");
    let file;
    for await (const body of uploadParts(source)) {
      hash.update(body);
      file = await this.#transport.json({
        method: "POST",
        path: "/v1/blobs",
        query: { tenant: this.#tenant, blob: file?.blob, offset: file?.size },
        body,
        silentMs: STORING_MS,
        signal: this.#signal,
      });
    }
    // The broker gives a digest only to a file of one part, and Node has no BLAKE2b-256. The digest
    // serves only to tell specs apart.
    if (file?.size > UPLOAD_BYTES) file.digest_base64 = hash.digest("base64");
    return file ?? { content: "" };
  }
}

/** @implements {Api.OutputFile} */
export class OutputFile {
  #transport;
  #tenant;
  #blob;
  #content;

  /**
   * @param {Transport} transport
   * @param {string} tenant
   * @param {string | Record<string, any>} spelled
   */
  constructor(transport, tenant, spelled) {
    const file = typeof spelled === "string" ? { content: spelled } : spelled;
    this.#transport = transport;
    this.#tenant = tenant;
    this.#blob = file.blob;
    this.#content = bytesOf(file, "content");
    this.size = Number(file.blob ? file.size : this.#content.length);
    this.executable = Boolean(file.executable);
  }

  /** @param {Api.Abortable} options */
  async *chunks({ signal } = {}) {
    if (!this.#blob) {
      yield this.#content;
      return;
    }
    const numbers = Array(Math.ceil(this.size / CHUNK_BYTES)).keys();
    yield* pipeline(numbers, WINDOW, signal, async (chunk, signal) => {
      const path = `/v1/blobs/${this.#blob}/${chunk}`;
      const query = { tenant: this.#tenant };
      return bytesOf(await this.#transport.json({ path, query, signal }), "data");
    });
  }

  /** @param {Api.Abortable} [options] */
  async bytes(options) {
    const chunks = [];
    for await (const chunk of this.chunks(options)) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  /** @param {Api.Abortable} [options] */
  async text(options) {
    return (await this.bytes(options)).toString();
  }

  /** @type {Api.OutputFile["save"]} */
  save(path, options) {
    return writeFile(path, this.chunks(options), { mode: this.executable ? 0o777 : 0o666 });
  }
}
