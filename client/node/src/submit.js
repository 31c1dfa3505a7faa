/** Sends jobs, and says which of them the broker refused. */
/** @import * as Api from "../paddock.js" */
/** @import { Transport } from "./transport.js" */
import { randomUUID } from "node:crypto";

import { PaddockError } from "./error.js";
import { Packer, hasFiles } from "./files.js";
import { encode } from "./json.js";

const PART_JOBS = 1000;
const PART_CHARACTERS = 1 << 20; // few enough fields for one request, however they are spelled
const PARTS_IN_FLIGHT = 4;

/** @typedef {{first: number, jobs: string[], size: number, hasParents: boolean}} Part */

export function newId() {
  const at = Date.now().toString(16).padStart(12, "0");
  return `${at.slice(0, 8)}-${at.slice(8)}-7${randomUUID().slice(15)}`;
}

/**
 * @param {Transport} transport
 * @param {Api.JobSpec} given
 * @param {AbortSignal | undefined} signal
 * @returns {Promise<Api.Job>}
 */
export async function submitOne(transport, given, signal) {
  // A signed token may not choose ids, so the broker derives one from the key.
  const resendKey = transport.isSigned ? randomUUID() : undefined;
  const spec = resendKey ? given : { ...given, id: given.id || newId() };
  try {
    const body = hasFiles(spec) ? await new Packer(transport, signal).encode(spec) : encode(spec);
    return await transport.json({ method: "POST", path: "/v1/jobs", body, resendKey, signal });
  } catch (error) {
    if (error instanceof PaddockError) error.id = spec.id;
    throw error;
  }
}

/**
 * @param {Api.Many<Api.JobSpec>} specs
 * @param {Packer} packer
 * @returns {AsyncGenerator<Part>}
 */
async function* parts(specs, packer) {
  /** @type {Part} */
  let part = { first: 0, jobs: [], size: 0, hasParents: false };
  for await (const spec of specs) {
    const job = hasFiles(spec) ? await packer.encode(spec) : encode(spec);
    const { first, jobs, size } = part;
    if (jobs.length === PART_JOBS || (size > 0 && size + job.length > PART_CHARACTERS)) {
      yield part;
      part = { first: first + jobs.length, jobs: [], size: 0, hasParents: false };
    }
    part.jobs.push(job);
    part.size += job.length;
    part.hasParents ||= Boolean(spec?.after?.length || spec?.workspace);
  }
  if (part.size > 0) yield part;
}

/**
 * Counts the error's faults among all the jobs, and not among its part's.
 * @param {unknown} error
 * @param {Part} part
 */
function placed(error, part) {
  if (error instanceof PaddockError && error.faults.length > 0) {
    for (const fault of error.faults) fault.index += part.first;
    const [{ index, message }] = error.faults;
    return new PaddockError(error.code, `jobs[${index}]: ${message}`, error.faults);
  }
  return error;
}

/**
 * A job's id follows from its place in the batch, so a resend makes no new job.
 * @param {Transport} transport
 * @param {Api.Many<Api.JobSpec>} specs
 * @param {Api.BatchOptions} options
 * @returns {Promise<string | undefined>} the batch's id, unless there were no jobs
 */
export async function submitBatch(transport, specs, { key, cost, signal }) {
  let id = key ? undefined : newId();
  const batch = { batch_key: key || undefined, batch_id: id, cost };
  /** @param {Part} part */
  const send = async (part) => {
    const query = { ...batch, first_index: part.first };
    const call = { method: "POST", path: "/v1/jobs", query, body: `[${part.jobs.join()}]`, signal };
    const reply = await transport.text(call).catch((error) => Promise.reject(placed(error, part)));
    id ??= JSON.parse(reply)[0].batch;
  };

  /** @type {Promise<void>[]} */
  const open = [];
  try {
    for await (const part of parts(specs, new Packer(transport, signal))) {
      // Parts race on their connections, and a parent must be there before its child.
      while (open.length >= (part.hasParents ? 1 : PARTS_IN_FLIGHT)) await open.shift();
      const sent = send(part);
      sent.catch(() => {}); // it is thrown when its turn comes
      open.push(sent);
    }
    if (open.length === 0) return undefined;
    for (const sent of open) await sent;
    return id;
  } catch (error) {
    await Promise.allSettled(open); // so that no part lands later
    if (error instanceof PaddockError) error.id = id;
    throw error;
  }
}
