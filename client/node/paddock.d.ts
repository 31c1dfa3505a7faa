/** Such as "90s" or "1h30m". */
export type Duration = string;
/** Such as "512MiB". */
export type Size = string;
/** Dollars, as an exact decimal such as "5.00". */
export type Money = string;
/** RFC 3339, with a zone. */
export type Time = string;
export type Content = string | Uint8Array | LocalFile;
export type Many<T> = Iterable<T> | AsyncIterable<T>;

/** A file of this machine, which is read when its job is submitted. */
export class LocalFile {
  constructor(path: string | URL);
  readonly path: string | URL;
  private readonly brand;
}

export interface Limits {
  wall?: Duration;
  cpu?: Duration;
  cores?: number;
  memory?: Size;
  disk?: Size;
  processes?: number;
  output?: Size;
  cost?: Money | number;
  tokens?: number;
  calls?: number;
}

export interface RouteRequest {
  route: string;
  method?: string;
  path?: string;
  headers?: Record<string, string>;
  body?: unknown;
}

/** A job as a job file spells it. It has one of `command`, `request` and `prompt`. */
export interface JobSpec {
  id?: string;
  tenant?: string;
  user?: string;
  command?: string | readonly string[];
  stdin?: Content;
  env?: Record<string, string>;
  files?: Record<string, Content>;
  outputs?: readonly string[];
  secrets?: readonly string[];
  limits?: Limits;
  labels?: Record<string, string>;
  key?: string;
  priority?: number;
  pool?: string;
  image?: string;
  routes?: readonly string[];
  hosts?: readonly string[];
  request?: RouteRequest;
  prompt?: string;
  model?: string;
  system?: string;
  max_tokens?: number;
  run_at?: Time | Date;
  retry?: { attempts?: number; backoff?: Duration };
  after?: readonly string[];
  concurrency?: { key: string; max?: number };
  custom_id?: string;
  webhook?: string;
  checkpoint?: { every?: Duration; at_end?: boolean };
  workspace?: string;
  conversation?: string;
}

export type State = "queued" | "running" | "succeeded" | "failed" | "stopped" | "cancelled";

/** Over all of a job's attempts. */
export interface JobUsage {
  cpu_seconds?: number;
  wall_seconds?: number;
  peak_memory_bytes: number;
  input_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  output_tokens: number;
  calls: number;
}

/** A job's /workspace as it was at one moment. */
export interface Checkpoint {
  job: string;
  number: number;
  attempt: number;
  cause: "asked" | "interval" | "ceiling" | "end";
  at: Time;
}

/** Of a job that a ceiling has stopped. */
export interface Summary {
  ceiling: string;
  spent?: { on: string; cost: Money; calls: number; tokens: number }[];
  last_calls?: string[];
  last_output?: string;
  checkpoint?: Checkpoint;
}

/** Only get, wait and cancel give a job's output. What is not UTF-8 comes as NAME_base64. */
export interface Job {
  id: string;
  tenant: string;
  key?: string;
  user?: string;
  labels?: Record<string, string>;
  state: State;
  waiting_for?: string;
  reason?: string;
  message?: string;
  exit_code?: number;
  signal?: number;
  attempts: number;
  stdout?: string;
  stdout_base64?: string;
  stderr?: string;
  stderr_base64?: string;
  output_truncated?: boolean;
  output_partial?: boolean;
  outputs?: string[];
  cost?: Money;
  usage?: JobUsage;
  created_at: Time;
  started_at?: Time;
  finished_at?: Time;
  run_at?: Time;
  batch?: string;
  custom_id?: string;
  retry_of?: string;
  response?: { status: number; request_id?: string };
  webhook?: string;
  delivery?: "pending" | "delivered" | "abandoned";
  content_removed_at?: string;
  resume_of?: string;
  fork_of?: string;
  replay_of?: string;
  replay?: { result: "matches" | "differs"; difference?: string; exchange: number };
  summary?: Summary;
}

/** A job, or its id. */
export type JobName = string | { id: string; tenant?: string };

export interface Progress extends Record<State, number> {
  id: string;
  jobs: number;
  cost: Money;
  cost_limit?: Money;
  created_at?: Time;
}

/** `data` is exact. In `text`, a character that two pieces share comes with the second. */
export interface LogPiece {
  stream: "stdout" | "stderr";
  data: Uint8Array;
  text: string;
  attempt: number;
}

export interface Filter {
  state?: State;
  labels?: Record<string, string>;
  user?: string;
  batch?: string;
  since?: Time | Date;
  until?: Time | Date;
  tenant?: string;
}

export interface Abortable {
  /** Ends the call with the signal's reason. The job goes on. */
  signal?: AbortSignal;
}

export interface ClientOptions {
  /** The brokers' HTTP addresses, comma-separated. Default: $PADDOCK_HTTP. */
  url?: string;
  /** Default: $PADDOCK_TOKEN. */
  token?: string;
  /** Default: $PADDOCK_TENANT. */
  tenant?: string;
  /** PEM certificates to trust in place of the system's. */
  ca?: string;
  /** To reach a broker at first. Default: 2,500, and 3,000 more for each further address. */
  connectTimeoutMs?: number;
  /** To find one again. Default: 60,000. */
  reconnectTimeoutMs?: number;
}

export interface BatchOptions extends Abortable {
  /** With it, the same call again adds only what is missing. */
  key?: string;
  /** A limit for all of the jobs together. */
  cost?: Money | number;
}

export interface ResumeOptions extends Abortable {
  /** Those that change. */
  limits?: Limits;
}

/** A command or stdin replaces the old one; env, files and labels lie over the old ones. */
export interface ForkOptions
  extends ResumeOptions,
    Pick<JobSpec, "command" | "stdin" | "env" | "files" | "labels"> {
  /** Its number. Default: the latest. */
  checkpoint?: number;
}

export interface RequestOptions extends Abortable {
  query?: Record<string, string | number | boolean | Date | undefined>;
  body?: unknown;
}

/** Jobs that were submitted together. */
export interface Batch {
  readonly id: string;
  progress(options?: Abortable): Promise<Progress>;
  /** As they are now, in input order and without output. */
  jobs(options?: Abortable): AsyncGenerator<Job, void>;
  /** Each job once it has ended, in input order and with its output. */
  results(options?: Abortable): AsyncGenerator<Job, void>;
  /** Cancels the jobs that have not ended, and counts them. */
  cancel(options?: Abortable): Promise<number>;
}

/** A file that a job left. Nothing large is fetched until it is asked for. */
export interface OutputFile {
  readonly size: number;
  readonly executable: boolean;
  chunks(options?: Abortable): AsyncGenerator<Uint8Array, void>;
  bytes(options?: Abortable): Promise<Uint8Array>;
  text(options?: Abortable): Promise<string>;
  save(path: string | URL, options?: Abortable): Promise<void>;
}

/** A call is sent again after a broken connection, and that never makes a second job. */
export class Client {
  constructor(options?: ClientOptions);
  /** Resolves once the job is committed. */
  submit(spec: JobSpec, options?: Abortable): Promise<Job>;
  /** Sends any number of jobs as one batch, in parts and in bounded memory. */
  submitMany(specs: Many<JobSpec>, options?: BatchOptions): Promise<Batch>;
  batch(idOrKey: string, options?: Abortable): Promise<Batch>;
  get(job: JobName, options?: Abortable): Promise<Job>;
  /** A job that has ended stays as it is. */
  cancel(job: JobName, options?: Abortable): Promise<Job>;
  /** A new job with the spec of one that did not succeed. */
  retry(job: JobName, options?: Abortable): Promise<Job>;
  /** A new job that goes on from the latest checkpoint. */
  resume(job: JobName, options?: ResumeOptions): Promise<Job>;
  /** A variant that starts from a checkpoint. */
  fork(job: JobName, options?: ForkOptions): Promise<Job>;
  /** A new job on the recorded replies. Once it has ended, its `replay` is the verdict. */
  replay(job: JobName, options?: Abortable): Promise<Job>;
  /** The job once it has ended, in any state. */
  wait(job: JobName, options?: Abortable): Promise<Job>;
  /** Each job once it has ended, in the order given. */
  waitMany(jobs: Many<JobName>, options?: Abortable): AsyncGenerator<Job, void>;
  /** What the latest attempt has printed; with `follow`, until the job ends. */
  logs(job: JobName, options?: Abortable & { follow?: boolean }): AsyncGenerator<LogPiece, void>;
  /** The outputs of a job that has ended, by path. */
  files(job: JobName, options?: Abortable): Promise<Map<string, OutputFile>>;
  /** The jobs that match, newest first and without output, a page at a time. */
  list(filter?: Filter, options?: Abortable): AsyncGenerator<Job, void>;
  /** Any other operation of the HTTP API that answers with JSON. */
  request(method: string, path: string, options?: RequestOptions): Promise<unknown>;
  /** Ends its connections and calls. A program can also end without it. */
  close(): void;
}

export type ErrorCode =
  | "invalid"
  | "not_found"
  | "conflict"
  | "unauthenticated"
  | "forbidden"
  | "limit"
  | "budget"
  | "unavailable"
  | "internal";

/** Why one job was refused. `index` counts from 0 among the jobs that were given. */
export interface Fault {
  index: number;
  code: ErrorCode;
  message: string;
}

export class PaddockError extends Error {
  constructor(code: ErrorCode, message: string, faults?: Fault[]);
  code: ErrorCode;
  faults: Fault[];
  /** After a submit: that of the job or batch. */
  id?: string;
}

/** A UUID of version 7, for a job whose id you need before it is submitted. */
export function newId(): string;
