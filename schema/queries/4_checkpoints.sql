-- name: checkpoints_find, each row
-- For each asked: its job, tenant and `tag`, and the job's latest checkpoint within those bounds.
select r.job, r.tenant, r.tag, c.*
from unnest($1::uuid[], $2::int8[], $3::int8[], $4::int8[], $5::int8[], $6::timestamptz[])
    as r (job, tenant, tag, number, attempt, at)
cross join lateral (
    select job, number, attempt, blob, size, cause, at from checkpoint
    where (job, tenant) = (r.job, r.tenant) and number <= r.number and attempt <= r.attempt and at <= r.at
    order by number desc limit 1
) c;

-- name: checkpoints_list
select job, number, attempt, blob, size, cause, at from checkpoint
where (job, tenant) = ($1::uuid, $2::int8) order by number;

-- name: checkpoint_insert, each row
insert into checkpoint
select * from unnest($1::uuid[], $2::int8[], $3::int8[], $4::int8[], $5::uuid[], $6::int8[], $7::text[],
                     $8::timestamptz[]);

-- name: checkpoint_drop, each row
-- Its blob goes too, unless another job starts from it.
with dropped as (
    delete from checkpoint c using unnest($1::uuid[], $2::int8[], $3::int8[]) as r (job, tenant, number)
    where (c.job, c.tenant, c.number) = (r.job, r.tenant, r.number)
    returning c.job, c.tenant, c.blob
), released as (
    delete from job_need n using dropped d where (n.needed, n.tenant, n.job) = (d.blob, d.tenant, d.job)
)
insert into loose_blob select tenant, blob, '-infinity' from dropped on conflict do nothing;

-- name: job_spending
-- For a reader: what job $1 of tenant $2 has spent on, the dearest first.
select case when call = 0 then 'compute' when model <> '' then model else route end, sum(amount),
       count(distinct (attempt, call)) filter (where call > 0),
       coalesce(sum(quantity) filter (where meter like '%token'), 0)::int8
from ledger where job = $1::uuid and tenant = $2::int8 and attempt > 0
group by 1 order by 2 desc, 1 limit 50;
