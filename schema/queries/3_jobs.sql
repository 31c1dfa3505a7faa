-- name: jobs_by_id, each row
-- Tenant 0 stands for a caller who may act for several; the broker filters what is found.
select j.* from unnest($1::uuid[], $2::int8[]) as r (id, tenant)
join job_record j on j.id = r.id and r.tenant in (0, j.tenant);

-- name: jobs_by_key, each row
select j.* from unnest($1::uuid[], $2::int8[]) as r (key_hash, tenant)
join job_record j on j.key_hash = r.key_hash and j.tenant = r.tenant;

-- name: lanes_refill, each row
-- The next jobs past each lane's edge: those that fit in `room` bytes, and one more.
select j.*
from unnest($1::int8[], $2::text[], $3::int8[], $4::int8[], $5::timestamptz[], $6::int8[],
            $7::int8[], $8::uuid[])
    as r (tenant, pool, memory_class, rank, created_at, most, room, batch)
cross join lateral (
    select *, sum(window_bytes) over (order by rank, created_at) - window_bytes as before
    from (select job, tenant, rank, created_at, window_bytes from queue q
          where (q.tenant, q.pool, q.memory_class, q.limited_batch)
                = (r.tenant, r.pool, r.memory_class, r.batch)
            and q.blocked = '' and (q.rank, q.created_at) > (r.rank, r.created_at)
            and not exists (select from lease l where (l.job, l.tenant) = (q.job, q.tenant))
          order by q.rank, q.created_at limit r.most) ahead
) next
cross join lateral (
    select * from job_record where (id, tenant) = (next.job, next.tenant) offset 0
) j
where next.before < r.room;

-- name: lanes_load
select tenant, pool, memory_class, limited_batch, count(*) filter (where blocked = ''),
       count(*) filter (where blocked <> ''), max(created_at)
from queue group by 1, 2, 3, 4;

-- name: specs_load, each row
select j.tenant, j.id, j.spec from unnest($1::uuid[], $2::int8[]) as r (id, tenant)
join job j on (j.id, j.tenant) = (r.id, r.tenant);

-- name: leases_load
select j.*, l.id, l.worker, l.started_at, l.stop, l.refused, l.cpu_second, l.gib_second,
       l.day, l.peak_memory_bytes, l.charged_cpu_us, l.charged_wall_us, l.used_cpu_us,
       l.used_wall_us, l.allowed_cpu_us, l.allowed_wall_us, l.destructive, c.*
from lease l
cross join lateral (select * from job_record where (id, tenant) = (l.job, l.tenant) offset 0) j
cross join lateral (
    select sum(amount) as amount, sum(input_tokens)::int8 as input,
           sum(cache_read_tokens)::int8 as cache_read, sum(cache_write_tokens)::int8 as cache_write,
           sum(output_tokens)::int8 as output, count(*)
    from route_call where (job, tenant, attempt) = (l.job, l.tenant, j.attempts + 1)
) c;

-- name: holds_load
select job, tenant, call, terms from hold;

-- name: job_insert, each row
insert into job
select * from unnest($1::uuid[], $2::int8[], $3::timestamptz[], $4::uuid[], $5::uuid[], $6::uuid[],
                     $7::int8[], $8::bytea[], $9::bytea[]);

-- name: job_tag_insert, each row
insert into job_tag
select job, tenant, at, who, coalesce(labels, '{}')::jsonb
from unnest($1::uuid[], $2::int8[], $3::timestamptz[], $4::text[], $5::text[])
    as r (job, tenant, at, who, labels);

-- name: job_need_insert, each row
insert into job_need select needed, tenant, job
from unnest($1::uuid[], $2::int8[], $3::uuid[]) as r (job, tenant, needed) on conflict do nothing;

-- name: queue_delete, each row
delete from queue q using unnest($1::uuid[], $2::int8[]) as r (job, tenant)
where q.job = r.job and q.tenant = r.tenant;

-- name: lease_delete, each row
delete from lease l using unnest($1::uuid[], $2::int8[]) as r (job, tenant)
where (l.job, l.tenant) = (r.job, r.tenant);

-- name: queue_insert, each row
insert into queue
select * from unnest($1::uuid[], $2::int8[], $3::timestamptz[], $4::text[], $5::int8[], $6::int8[],
                     $7::int8[], $8::int8[], $9::int8[], $10::int8[], $11::text[],
                     $12::timestamptz[], $13::uuid[], $14::int8[], $15::int8[], $16::bool[],
                     $17::uuid[], $18::bytea[], $19::numeric[], $20::int8[], $21::int8[],
                     $22::int8[], $23::int8[], $24::int8[], $25::int8[], $26::int8[], $27::int8[],
                     $28::timestamptz[], $29::bool[]);

-- name: queue_mark_parent, each row
update queue q set has_children = true from unnest($1::uuid[], $2::int8[]) as r (job, tenant)
where (q.job, q.tenant) = (r.job, r.tenant);

-- name: lease_save, each row
insert into lease
select * from unnest($1::uuid[], $2::int8[], $3::int8[], $4::bytea[], $5::timestamptz[], $6::text[],
                     $7::text[], $8::numeric[], $9::numeric[], $10::date[], $11::int8[], $12::int8[],
                     $13::int8[], $14::int8[], $15::int8[], $16::int8[], $17::int8[], $18::bool[])
on conflict (job, tenant) do update
set (stop, refused, day, peak_memory_bytes, charged_cpu_us, charged_wall_us, used_cpu_us,
     used_wall_us, allowed_cpu_us, allowed_wall_us, destructive) =
    (excluded.stop, excluded.refused, excluded.day, excluded.peak_memory_bytes,
     excluded.charged_cpu_us, excluded.charged_wall_us, excluded.used_cpu_us, excluded.used_wall_us,
     excluded.allowed_cpu_us, excluded.allowed_wall_us, excluded.destructive);

-- name: attempt_insert, each row
insert into attempt
select * from unnest($1::uuid[], $2::int8[], $3::int8[], $4::text[], $5::timestamptz[],
                     $6::timestamptz[], $7::text[], $8::int8[], $9::int8[], $10::int8[]);

-- name: outcome_insert, each row
insert into outcome
select * from unnest($1::uuid[], $2::int8[], $3::timestamptz[], $4::text[], $5::text[], $6::int8[],
                     $7::numeric[], $8::int8[], $9::int8[], $10::int8[], $11::int8[], $12::int8[],
                     $13::int8[], $14::int8[], $15::int8[], $16::timestamptz[], $17::timestamptz[],
                     $18::bytea[], $19::text[]);
