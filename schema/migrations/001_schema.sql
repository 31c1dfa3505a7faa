-- Amounts are dollars. A column described as encrypted is under its tenant's key. The tables that
-- every job writes have no foreign keys: one writer fills them, in one transaction.

-- The broker that holds the term is the only one that may write.
create table term (
    single boolean primary key default true check (single),
    epoch bigint not null,
    holder uuid,
    backend int,
    expires_at timestamptz not null
);
insert into term (epoch, expires_at) values (0, '-infinity');

-- Returns the new epoch, or null while another broker's term lasts. A term whose connection is
-- gone is over at once, so a restarted broker does not wait for the expiry.
create function take_term(taker uuid, length interval, forced boolean) returns bigint
language plpgsql as $$
declare
    seen term := (select t from term t);
    own_role text := current_user;
    taken bigint;
begin
    if not forced and seen.holder <> taker and seen.expires_at > clock_timestamp()
       and exists (select from pg_stat_get_activity(seen.backend)) then
        return null;
    end if;

    -- A frozen holder may be in the middle of a commit. Only its own login may end that.
    set local role none;
    perform pg_terminate_backend(pid) from pg_locks
        where locktype = 'relation' and relation = 'paddock.term'::regclass
          and database = (select oid from pg_database where datname = current_database())
          and mode = 'RowShareLock' and pid <> pg_backend_pid();
    perform set_config('role', own_role, true);

    update term set epoch = epoch + 1, holder = taker, backend = pg_backend_pid(),
                    expires_at = clock_timestamp() + length
        where epoch = seen.epoch returning epoch into taken;
    return taken;
end $$;

-- Opens every commit. The expiry is written only once a quarter of the term has gone.
create function hold_term(held bigint, length interval) returns void language plpgsql as $$
declare
    expiry timestamptz;
begin
    select expires_at into expiry from term where epoch = held for update;
    if not found then
        raise 'another broker has taken the term' using errcode = 'object_not_in_prerequisite_state';
    end if;
    if expiry - clock_timestamp() not between length * 0.75 and length then
        update term set expires_at = clock_timestamp() + length;
    end if;
end $$;

-- The brokers' CURVE key and the seed of the audit signing key, wrapped by the master key.
create table keyring (
    single boolean primary key default true check (single),
    wrapped bytea not null
);

create table plan (
    name text primary key,
    settings bytea not null -- a packed Settings
);

-- Tenant 0, whose name is empty, is the operator: it has the shared secrets and routes, and a chain.
create table tenant (
    id int primary key,
    name text collate "C" not null unique,
    wrapped_key bytea not null, -- empty once it is destroyed
    created_at timestamptz not null,
    settings bytea not null, -- a packed Settings, without its plan's
    plan text references plan,
    state text not null,
    database_roles text[] not null, -- these two with its plan's
    report_roles text[] not null
);

create table config (
    version bigint primary key,
    applied_at timestamptz not null,
    actor text not null,
    changes bytea not null -- a packed Config
);

create table compute_price (
    version bigint primary key references config,
    valid_from timestamptz not null,
    cpu_second numeric not null check (cpu_second >= 0),
    gib_second numeric not null check (gib_second >= 0)
);

create table model_price (
    version bigint references config,
    model text,
    set_on date not null,
    price bytea not null, -- a packed ModelPrice
    primary key (version, model)
);

create table token (
    public_key bytea primary key check (length(public_key) = 32),
    role text not null,
    tenant int references tenant,
    plan text references plan,
    name text not null,
    created_at timestamptz not null,
    revoked_at timestamptz
);

create table secret (
    tenant int references tenant,
    name text,
    value bytea not null, -- encrypted
    updated_at timestamptz not null,
    primary key (tenant, name)
);

create table job (
    id uuid,
    tenant int,
    created_at timestamptz not null,
    key_hash uuid, -- keyed by the tenant, like the digest
    digest uuid not null,
    batch uuid,
    batch_place bigint,
    brief bytea, -- of a large spec: the part that is needed to show the job
    spec bytea not null, -- an encrypted JobSpec
    primary key (id, tenant)
);
alter table job alter spec set storage external;
create index job_by_age on job (created_at);
-- The condition always holds. Only a query that repeats it can use the index, which keeps it out
-- of look-ups by id, whose plans are made once, perhaps while the table is empty.
create index job_by_tenant on job (tenant, created_at) where tenant > 0;
create unique index job_by_key on job (key_hash) where key_hash is not null;

-- In the clear, for reports. Only a job with a user or labels has a row.
create table job_tag (
    job uuid,
    tenant int,
    created_at timestamptz not null,
    "user" text not null,
    labels jsonb not null,
    primary key (job, tenant)
);
create index job_tag_by_user on job_tag ("user", tenant, created_at) where "user" <> '';

create table batch (
    id uuid,
    tenant int,
    created_at timestamptz not null,
    cost_limit numeric,
    cost numeric not null, -- as the ledger has it
    primary key (id, tenant)
) with (fillfactor = 50);
create index batch_by_tenant on batch (tenant) where tenant > 0; -- as job_by_tenant

-- The job at each place. A retry takes the place of the job that it repeats.
create table batch_item (
    batch uuid,
    tenant int,
    place bigint,
    job uuid not null,
    created_at timestamptz not null, -- the job's
    borrowed boolean not null, -- its key made it the same as a job from elsewhere
    primary key (batch, place, tenant)
);
create index batch_item_by_age on batch_item (batch, created_at) where place >= 0; -- as job_by_tenant
create index batch_item_borrowed on batch_item (job) where borrowed;

-- A row goes once the child has been told how its parent ended.
create table dependency (
    parent uuid,
    tenant int,
    child uuid,
    primary key (parent, tenant, child)
);

-- Parents that have ended, and whose children have not all been told.
create table ended_parent (
    job uuid,
    tenant int,
    succeeded boolean not null,
    primary key (job, tenant)
);

-- Unfinished jobs. The totals are those of attempts that have ended.
create table queue (
    job uuid,
    tenant int,
    created_at timestamptz not null,
    pool text not null,
    memory_class bigint not null,
    rank bigint not null, -- minus the priority
    window_bytes int not null, -- of a broker's memory
    attempts int not null,
    losses int not null,
    failures int not null,
    blocked text not null, -- '' if it is ready or runs; or approval, time, dependency, concurrency
    run_at timestamptz,
    gate uuid, -- its concurrency key, hashed. Those of a gate that are not blocked have its places
    gate_max int not null,
    parents_left int not null,
    has_children boolean not null,
    limited_batch uuid not null, -- its batch, if that has a cost limit; or all zeros
    result bytea, -- encrypted: of the last attempt that failed
    cost numeric not null,
    cpu_us bigint not null,
    wall_us bigint not null,
    peak_memory_bytes bigint not null,
    input_tokens bigint not null,
    cache_read_tokens bigint not null,
    cache_write_tokens bigint not null,
    output_tokens bigint not null,
    calls bigint not null,
    started_at timestamptz,
    approved boolean not null,
    primary key (job, tenant)
) with (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_threshold = 5000,
        autovacuum_vacuum_cost_delay = 0, vacuum_truncate = off);
create index queue_by_lane on queue (tenant, pool, memory_class, limited_batch, rank, created_at)
    where blocked = '';
create index queue_by_time on queue (run_at) where blocked = 'time';
create index queue_by_gate on queue (gate, blocked, rank, created_at) where gate is not null;

-- Running attempts: at most one for a job. Money is held for what is allowed and not yet used.
create table lease (
    job uuid,
    tenant int,
    id bigint not null,
    worker bytea not null,
    started_at timestamptz not null,
    stop text not null,
    refused text not null, -- the ceiling that has refused one of its calls
    cpu_second numeric not null,
    gib_second numeric not null,
    day date not null,
    peak_memory_bytes bigint not null,
    charged_cpu_us bigint not null,
    charged_wall_us bigint not null,
    used_cpu_us bigint not null,
    used_wall_us bigint not null,
    allowed_cpu_us bigint not null,
    allowed_wall_us bigint not null,
    destructive boolean not null, -- it has done something that must not be done twice
    primary key (job, tenant),
    check (used_cpu_us between charged_cpu_us and allowed_cpu_us),
    check (used_wall_us between charged_wall_us and allowed_wall_us)
) with (fillfactor = 50, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0,
        vacuum_truncate = off);

-- Open calls.
create table hold (
    job uuid,
    tenant int,
    call bigint,
    terms bytea not null, -- a packed Hold
    primary key (job, tenant, call)
) with (autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = off);

-- Calls that were sent. An estimated one is charged its hold, as its usage never arrived.
create table route_call (
    job uuid,
    tenant int,
    attempt int,
    call bigint,
    route text not null,
    model text not null,
    opened_at timestamptz not null,
    closed_at timestamptz not null,
    status int not null, -- 0 if none came
    request_id text not null,
    input_tokens bigint not null,
    cache_read_tokens bigint not null,
    cache_write_tokens bigint not null,
    output_tokens bigint not null,
    amount numeric not null,
    estimated boolean not null,
    over_hold boolean not null, -- the provider billed more than the request allowed
    primary key (job, tenant, attempt, call)
);

create table attempt (
    job uuid,
    tenant int,
    number int,
    worker text not null,
    started_at timestamptz not null,
    ended_at timestamptz not null,
    reason text not null,
    cpu_us bigint not null,
    wall_us bigint not null,
    peak_memory_bytes bigint not null,
    primary key (job, tenant, number)
);

-- The primary key is what gives a job exactly one final state.
create table outcome (
    job uuid,
    tenant int,
    created_at timestamptz not null,
    state text not null check (state in ('succeeded', 'failed', 'stopped', 'cancelled')),
    reason text not null,
    attempts int not null,
    cost numeric not null,
    cpu_us bigint not null,
    wall_us bigint not null,
    peak_memory_bytes bigint not null,
    input_tokens bigint not null,
    cache_read_tokens bigint not null,
    cache_write_tokens bigint not null,
    output_tokens bigint not null,
    calls bigint not null,
    started_at timestamptz,
    finished_at timestamptz not null,
    result bytea not null, -- an encrypted Result
    delivery text, -- of its webhook: pending, delivered or abandoned
    primary key (job, tenant)
);
alter table outcome alter result set storage external;
create index outcome_unsuccessful on outcome (created_at) where state <> 'succeeded';

-- A job as the broker loads it. An unfinished one reads as queued: its lease is loaded apart.
create view job_record as
select j.tenant, j.id, j.created_at, j.key_hash, j.digest, j.batch, j.batch_place, j.brief,
       case when j.brief is null then j.spec end as spec,
       q.pool, q.memory_class, q.rank, q.losses, q.failures, q.blocked, q.run_at, q.gate,
       q.gate_max, q.parents_left, q.has_children, q.approved,
       coalesce(o.state, 'queued') as state, o.reason,
       coalesce(o.attempts, q.attempts) as attempts, coalesce(o.cost, q.cost) as cost,
       coalesce(o.cpu_us, q.cpu_us) as cpu_us, coalesce(o.wall_us, q.wall_us) as wall_us,
       coalesce(o.peak_memory_bytes, q.peak_memory_bytes) as peak_memory_bytes,
       coalesce(o.input_tokens, q.input_tokens) as input_tokens,
       coalesce(o.cache_read_tokens, q.cache_read_tokens) as cache_read_tokens,
       coalesce(o.cache_write_tokens, q.cache_write_tokens) as cache_write_tokens,
       coalesce(o.output_tokens, q.output_tokens) as output_tokens,
       coalesce(o.calls, q.calls) as calls,
       coalesce(o.started_at, q.started_at) as started_at, o.finished_at,
       coalesce(o.result, q.result) as result, o.delivery
from job j
left join queue q on (q.job, q.tenant) = (j.id, j.tenant)
left join outcome o on (o.job, o.tenant) = (j.id, j.tenant);

create table blob_chunk (
    tenant int,
    blob uuid,
    number bigint,
    size int not null, -- before encryption
    data bytea not null,
    created_at timestamptz not null default now(),
    primary key (tenant, blob, number)
);
alter table blob_chunk alter data set storage external;

-- The last number that a job has used stays, as only older checkpoints are dropped.
create table checkpoint (
    job uuid,
    tenant int,
    number int,
    attempt int not null,
    blob uuid not null,
    size bigint not null,
    cause text not null,
    at timestamptz not null,
    primary key (job, tenant, number)
);

-- A job's approval has the job's id. `digest` finds the open one when a request comes again.
create table approval (
    id uuid,
    tenant int,
    job uuid not null,
    digest uuid not null,
    state text not null,
    created_at timestamptz not null,
    expires_at timestamptz not null,
    used_by text not null, -- the lease and the call
    terms bytea not null, -- an encrypted Approval, without its proposal
    proposal bytea, -- encrypted
    primary key (id, tenant)
);
alter table approval alter proposal set storage external;
create index approval_by_job on approval (job, created_at);
create index approval_by_age on approval (created_at, id);
create index approval_pending on approval (created_at, id) where state = 'pending';
create index approval_by_expiry on approval (expires_at) where state in ('pending', 'allowed');

-- English stems, and no stop words: those of English are ordinary words in other languages.
create text search dictionary note_stem (template = snowball, language = english);
create text search configuration note_words (copy = simple);
alter text search configuration note_words alter mapping replace simple with note_stem;

-- The stems to look for. Stop words count only where there is nothing else.
create function note_terms(words text) returns text[] language sql immutable
return tsvector_to_array(coalesce(nullif(to_tsvector('english', words), ''),
                                  to_tsvector('note_words', words)));

-- Any of them. The broker sends only letters and digits, so none needs quoting.
create function note_query(words text) returns tsquery language sql immutable
return nullif(array_to_string(note_terms(words), ' | '), '')::tsquery;

-- What labels are matched by when an attempt starts, at a cost that does not grow with their length.
create function label_hashes(labels jsonb) returns bigint[] language sql immutable
return array(select hashtextextended(jsonb_build_array(key, value)::text, 0) from jsonb_each(labels));

-- The versions of notes, in the clear.
create table note (
    key uuid, -- its user and name, hashed under the tenant's key
    version bigint,
    id uuid not null,
    tenant int not null,
    created_at timestamptz not null,
    replaced_at timestamptz, -- by the next version
    correction boolean not null,
    job uuid, -- that it corrects, or that wrote it
    attempt int not null, -- that wrote it, or 0
    attempt_writes int not null, -- with this one
    author text not null,
    "user" text collate "C" not null, -- empty for the whole tenant
    name text not null,
    label_hashes bigint[] not null,
    labels jsonb not null,
    text text not null,
    words tsvector not null,
    primary key (key, version)
);
alter table note alter label_hashes set storage main;
create unique index note_by_id on note (id, tenant, "user");
create index note_by_owner on note (tenant, "user", created_at) where tenant > 0; -- as job_by_tenant
create index note_corrections on note (tenant, "user", created_at) where correction;
create index note_by_attempt on note (job, attempt, attempt_writes) where attempt > 0;
-- The writer empties the pending list in the middle of a commit, so that is kept short.
create index note_by_words on note using gin (words) with (gin_pending_list_limit = 256)
    where replaced_at is null;

-- What a prompt job added to its conversation.
create table turn (
    job uuid,
    tenant int,
    conversation uuid not null, -- its user and name, hashed under the tenant's key
    at timestamptz not null,
    turn bytea not null, -- an encrypted Turn
    primary key (job, tenant)
);
alter table turn alter turn set storage external;
create index turn_by_conversation on turn (conversation, at, job) where tenant > 0; -- as job_by_tenant

-- What a job must be able to read: its blobs, and its parents for their files.
create table job_need (
    needed uuid,
    tenant int,
    job uuid,
    primary key (needed, tenant, job)
);
create index job_need_by_job on job_need (job);

-- Retention has dealt with the jobs created up to `passed`, but for those that linger.
create table retention (
    tenant int primary key,
    passed timestamptz not null
) with (fillfactor = 50);

-- These two are looked at when `since` is as old as the tenant's retention.
create table lingering_job (
    tenant int,
    job uuid,
    since timestamptz not null,
    primary key (tenant, job)
);
create index lingering_job_by_age on lingering_job (tenant, since);

create table loose_blob (
    tenant int,
    blob uuid,
    since timestamptz not null,
    primary key (tenant, blob)
);
create index loose_blob_by_age on loose_blob (tenant, since);

-- `entry` is the number of the audit row that states every other column. No job or batch is all zeros.
create table ledger (
    tenant int,
    entry bigint,
    at timestamptz not null,
    job uuid not null,
    batch uuid not null,
    attempt int not null, -- 0 for an adjustment
    call bigint not null, -- 0 for compute
    day date not null,
    incurred date not null, -- the same, unless its month was closed by then
    route text collate "C" not null,
    shared boolean not null, -- the route is the operator's
    provider text collate "C" not null,
    model text collate "C" not null,
    request_id text not null, -- or an adjustment's id
    cost_center text collate "C" not null,
    markup numeric not null, -- per cent
    tenant_paid boolean not null,
    estimated boolean not null,
    over_hold boolean not null,
    reason text not null,
    meter text collate "C",
    quantity numeric not null,
    unit_price numeric not null,
    amount numeric not null,
    billed numeric not null,
    primary key (tenant, entry, meter)
) with (autovacuum_vacuum_insert_scale_factor = 0, autovacuum_vacuum_insert_threshold = 200000);
-- This keeps an attempt or a call from being charged twice.
create unique index ledger_by_job on ledger (job, tenant, nullif(attempt, 0), call, incurred, meter);
create unique index ledger_by_adjustment on ledger (request_id) where attempt = 0;
create index ledger_by_day on ledger using brin (day);

-- The ledger's sums: for each day, and again for each month under its first day.
create table cost_total (
    tenant int,
    monthly boolean,
    day date,
    meter text collate "C",
    model text collate "C",
    route text collate "C",
    shared boolean,
    provider text collate "C",
    unit_price numeric,
    cost_center text collate "C",
    tenant_paid boolean,
    estimated boolean,
    incurred date, -- equal to `day`, as in the ledger, for all but late rows
    quantity numeric not null,
    amount numeric not null,
    billed numeric not null,
    rows bigint not null,
    first_entry bigint not null,
    last_entry bigint not null,
    primary key (tenant, monthly, day, meter, model, route, shared, provider, unit_price, cost_center,
                 tenant_paid, estimated, incurred)
) with (fillfactor = 50);

-- The pages of a large report after its first, so that each is computed once and of one moment.
create unlogged table report_page (
    report uuid,
    number bigint,
    owner bytea not null,
    made_at timestamptz not null default now(),
    page bytea not null, -- a packed CostReply
    primary key (report, number)
);
alter table report_page alter page set storage external;
create index report_page_by_age on report_page (made_at);

-- How far a budget's alerts have got, in the period that starts on `start`.
create table budget_alarm (
    tenant int,
    route text,
    monthly boolean,
    start date not null,
    budget numeric not null,
    percent int not null,
    primary key (tenant, route, monthly)
);

create table audit (
    tenant int,
    number bigint,
    at timestamptz not null,
    actor text not null,
    action text not null,
    subject text not null,
    detail text not null,
    amount numeric,
    hash bytea not null,
    seal bytea not null, -- a keyed hash of `hash`, which shows where a rewrite starts
    primary key (tenant, number)
) with (autovacuum_vacuum_insert_scale_factor = 0, autovacuum_vacuum_insert_threshold = 200000);
create index audit_of_periods on audit (number) where tenant = 0 and action = 'period.close';
-- Vacuum fills this in, so it costs a commit almost nothing.
create index audit_by_subject on audit
    using brin (subject text_bloom_ops (n_distinct_per_range = 3000), at) with (pages_per_range = 64);

create table audit_head (
    tenant int primary key,
    number bigint not null,
    hash bytea not null,
    signature bytea not null
) with (fillfactor = 50);

-- Each schedule that a tenant has, also from its plan. Occurrences up to `since` are dealt with.
create table schedule (
    tenant int,
    name text,
    since timestamptz not null,
    primary key (tenant, name)
) with (fillfactor = 50);

-- Webhooks that are neither delivered nor given up.
create table outbox (
    id uuid primary key,
    tenant int not null,
    webhook text not null,
    job uuid, -- whose outcome shows the delivery
    due_at timestamptz not null,
    attempts int not null default 0,
    body bytea not null -- encrypted
) with (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_threshold = 5000,
        autovacuum_vacuum_cost_delay = 0, vacuum_truncate = off);
create index outbox_by_endpoint on outbox (tenant, webhook, due_at);

-- Jobs from enqueue(), in the clear, until the broker takes them.
create table inbox (
    tenant int,
    number bigint generated always as identity,
    id uuid not null,
    role text not null,
    spec text not null,
    primary key (tenant, number)
) with (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_threshold = 5000,
        autovacuum_vacuum_cost_delay = 0, vacuum_truncate = off);
create index inbox_by_id on inbox (id);

-- An id that enqueue() gave out for a job whose key turned out to name an older one.
create table job_alias (
    id uuid,
    tenant int,
    job uuid not null,
    primary key (id, tenant)
);

-- Checks only who may enqueue and how much: the broker judges the job. In here current_user is the
-- owner, so the caller is the role that the session has set, or else its login.
create function enqueue(tenant text, job json) returns uuid
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    caller name := coalesce(nullif(current_setting('role'), 'none'), session_user);
    spec text := job::text;
    tenant_id int;
    job_id text;
begin
    select t.id into tenant_id from paddock.tenant t
        where t.name = enqueue.tenant and t.id > 0 and t.state not in ('erasing', 'erased')
          and (pg_has_role(caller, 'paddock_owner', 'usage')
               or exists (select from unnest(t.database_roles) listed
                          where pg_has_role(caller, to_regrole(quote_ident(listed)), 'usage')));
    if not found then
        raise 'role % has no tenant "%" to enqueue for', caller, left(tenant, 80)
            using errcode = 'insufficient_privilege',
                  hint = 'List the role under the tenant''s database_roles, with `paddock apply`.';
    end if;
    if octet_length(spec) > 1048576 then
        raise 'the job is larger than 1MiB' using errcode = 'program_limit_exceeded',
            hint = 'Send large files as blobs, or submit the job through the API.';
    end if;
    if json_typeof(job) is distinct from 'object' then
        raise 'the job must be one JSON object' using errcode = 'invalid_parameter_value';
    end if;

    if strpos(spec, '"id"') > 0 then
        job_id := substring(job ->> 'id' from '^[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$');
    end if;
    -- Version 7: the time in milliseconds, and then what follows the version in a random UUID.
    job_id := coalesce(job_id,
        lpad(to_hex(floor(extract(epoch from clock_timestamp()) * 1000)::bigint), 12, '0')
        || '7' || substr(gen_random_uuid()::text, 16));
    insert into paddock.inbox (tenant, id, role, spec) values (tenant_id, job_id::uuid, caller, spec);
    return job_id::uuid;
end $$;

create function enqueue(tenant text, job jsonb) returns uuid
return enqueue(tenant, job::json);

create function enqueue(tenant text, job text) returns uuid
return enqueue(tenant, job::json);

-- One bounded step. The broker may delete these rows in no other way.
create function erase_rows(erased int, most int) returns void
language plpgsql security definer set search_path = paddock, pg_temp as $$
declare
    jobs uuid[] := array(select id from job where tenant = any (array[erased]) and tenant > 0
                         order by tenant, created_at limit most);
    first_batch uuid;
begin
    if not exists (select from tenant where id = erased and wrapped_key = '') then
        raise 'tenant % still has its key', erased;
    end if;
    delete from job where id = any (jobs) and tenant + 0 = erased;
    delete from job_tag where job = any (jobs) and tenant = erased;
    delete from outcome where job = any (jobs) and tenant = erased;
    delete from checkpoint where job = any (jobs) and tenant = erased;
    delete from approval where job = any (jobs) and tenant = erased;
    delete from turn where job = any (jobs) and tenant = erased;
    delete from job_need where job = any (jobs) and tenant + 0 = erased;
    delete from note
        where ctid = any (array(select ctid from note where tenant = erased and tenant > 0
                                order by "user", created_at limit most));
    delete from blob_chunk
        where ctid = any (array(select ctid from blob_chunk where tenant = erased limit most / 10));
    delete from loose_blob
        where ctid = any (array(select ctid from loose_blob where tenant = erased limit most));
    delete from lingering_job
        where ctid = any (array(select ctid from lingering_job where tenant = erased limit most));
    delete from outbox
        where ctid = any (array(select ctid from outbox where tenant = erased limit most));
    delete from inbox
        where ctid = any (array(select ctid from inbox where tenant = erased limit most));
    for first_batch in select id from batch where tenant = erased and tenant > 0 and jobs = '{}'
                       limit most loop
        delete from batch_item
            where ctid = any (array(select ctid from batch_item
                                    where batch = first_batch and tenant = erased limit most * 10));
        exit when exists (select from batch_item where batch = first_batch and tenant = erased);
        delete from batch where id = first_batch and tenant = erased;
    end loop;
end $$;

-- The tenants whose rows the caller may read. It finds its caller as enqueue() does.
create function visible_tenants() returns setof int
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select t.id
    from paddock.tenant t,
         cast(coalesce(nullif(current_setting('role'), 'none'), session_user) as name) caller
    where pg_has_role(caller, 'paddock_finance', 'usage')
       or exists (select from unnest(t.database_roles || t.report_roles) listed
                  where pg_has_role(caller, to_regrole(quote_ident(listed)), 'usage'))
$$;

do $$
declare
    name text;
begin
    foreach name in array '{tenant,ledger,cost_total,audit,job_tag,outcome}'::text[] loop
        execute format('alter table %I enable row level security', name);
        execute format('create policy broker on %I to paddock_broker using (true)', name);
        execute format('create policy reports on %I for select'
                       ' using (%I in (select visible_tenants()))',
                       name, case name when 'tenant' then 'id' else 'tenant' end);
    end loop;
end $$;

-- For BI tools; docs/sql.md has the columns. They run with their reader's rights.
create view paddock_report.ledger with (security_invoker) as
select t.name as tenant, l.entry, l.at, l.day, date_trunc('month', l.day::timestamp)::date as month,
       case when l.incurred <> l.day then date_trunc('month', l.incurred::timestamp)::date end
           as corrects,
       l.cost_center, nullif(l.job, '00000000-0000-0000-0000-000000000000') as job,
       nullif(l.batch, '00000000-0000-0000-0000-000000000000') as batch,
       nullif(l.attempt, 0) as attempt, nullif(l.call, 0) as call, l.request_id,
       coalesce(g."user", '') as user_name, coalesce(g.labels, '{}') as labels,
       l.route, l.provider, l.model, l.meter, l.quantity, l.unit_price, l.amount as cost, l.markup,
       l.billed, case when l.tenant_paid then 'tenant' else 'operator' end as paid_by, l.estimated,
       l.reason
from ledger l join tenant t on t.id = l.tenant
left join job_tag g on (g.job, g.tenant) = (l.job, l.tenant);

create view paddock_report.daily_cost with (security_invoker) as
select t.name as tenant, c.day, date_trunc('month', c.day::timestamp)::date as month, c.cost_center,
       c.route, c.provider, c.model, c.meter, c.quantity, c.unit_price, c.amount as cost, c.billed,
       case when c.tenant_paid then 'tenant' else 'operator' end as paid_by, c.estimated
from cost_total c join tenant t on t.id = c.tenant where not c.monthly;

create view paddock_report.job with (security_invoker) as
select t.name as tenant, o.job, coalesce(g."user", '') as user_name,
       coalesce(g.labels, '{}') as labels, o.state, o.reason, o.attempts, o.cost,
       o.cpu_us * 0.000001 as cpu_seconds, o.wall_us * 0.000001 as wall_seconds, o.input_tokens,
       o.cache_read_tokens, o.cache_write_tokens, o.output_tokens, o.calls, o.created_at,
       o.started_at, o.finished_at
from outcome o join tenant t on t.id = o.tenant
left join job_tag g on (g.job, g.tenant) = (o.job, o.tenant);

create view paddock_report.audit with (security_invoker) as
select t.name as tenant, a.number, a.at, a.actor, a.action, a.subject, a.detail, a.amount
from audit a join tenant t on t.id = a.tenant;

-- The operator's chain is the only record of which months are closed. They are the same for all.
create view paddock_report.closed_month with (security_barrier) as
select to_date(subject, 'YYYY-MM') as month, at as closed_at
from audit where tenant = 0 and action = 'period.close';

-- History is insert-only for the broker, but that retention strips a job of its content.
grant usage on schema paddock to paddock_broker;
grant select on all tables in schema paddock to paddock_broker;
grant insert on keyring, config, compute_price, model_price, job, job_tag, job_alias, attempt,
    route_call, outcome, ledger, audit to paddock_broker;
grant insert, update on plan, tenant, token, batch, batch_item, cost_total, budget_alarm, audit_head,
    retention to paddock_broker;
grant insert, update, delete on secret, queue, lease, hold, dependency, ended_parent, schedule, outbox,
    lingering_job, loose_blob, approval to paddock_broker;
grant insert, delete on blob_chunk, checkpoint, job_need, report_page to paddock_broker;
grant insert, delete on note, turn to paddock_broker;
grant update (replaced_at) on note to paddock_broker;
grant update (brief, spec) on job to paddock_broker;
grant update (result, delivery) on outcome to paddock_broker;
grant delete on inbox to paddock_broker;
grant update on term to paddock_broker;
revoke execute on all functions in schema paddock from public;
grant execute on function take_term, hold_term, erase_rows, note_terms, note_query, label_hashes
    to paddock_broker;

-- Any role may ask; row-level security decides what it gets.
grant usage on schema paddock, paddock_report to public;
grant execute on function enqueue(text, json), enqueue(text, jsonb), enqueue(text, text),
    visible_tenants to public;
grant select on all tables in schema paddock_report to public;
grant select on ledger, cost_total, job_tag to public;
grant select (id, name) on tenant to public;
grant select (tenant, number, at, actor, action, subject, detail, amount) on audit to public;
grant select (job, tenant, created_at, state, reason, attempts, cost, cpu_us, wall_us, input_tokens,
              cache_read_tokens, cache_write_tokens, output_tokens, calls, started_at, finished_at)
    on outcome to public;
