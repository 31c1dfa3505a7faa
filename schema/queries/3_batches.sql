-- name: batches_load
-- Those with a limit and unfinished jobs.
select b.id, b.tenant, b.cost_limit, b.cost, open.count
from (select limited_batch, tenant, count(*) from queue where limited_batch <> '00000000-0000-0000-0000-000000000000'
      group by 1, 2) open
join batch b on (b.id, b.tenant) = (open.limited_batch, open.tenant);

-- name: batches_by_id, each row
select b.id, b.tenant, b.cost_limit, b.cost, 0
from unnest($1::uuid[], $2::int8[]) as r (id, tenant)
join batch b on (b.id, b.tenant) = (r.id, r.tenant);

-- name: batch_save, each row
insert into batch select *, 0 from unnest($1::uuid[], $2::int8[], $3::timestamptz[], $4::numeric[])
on conflict (id, tenant) do update set cost_limit = excluded.cost_limit;

-- name: batch_charge, each row
update batch b set cost = cost + c.amount
from (select id, tenant, sum(amount) as amount
      from unnest($1::uuid[], $2::int8[], $3::numeric[]) as r (id, tenant, amount) group by 1, 2) c
where (b.id, b.tenant) = (c.id, c.tenant);

-- name: batch_places, each row
select i.batch, i.tenant, i.place
from unnest($1::uuid[], $2::int8[], $3::int8[]) as r (batch, first, last)
join batch_item i on i.batch = r.batch and i.place between r.first and r.last;

-- name: batch_item_insert, each row
insert into batch_item
select * from unnest($1::uuid[], $2::int8[], $3::int8[], $4::uuid[], $5::timestamptz[], $6::bool[])
on conflict do nothing;

-- name: batch_item_replace, each row
with r as (
    select * from unnest($1::uuid[], $2::int8[], $3::int8[], $4::uuid[], $5::uuid[], $6::timestamptz[])
        as r (batch, tenant, place, old, job, created_at)
), own as (
    update batch_item i set job = r.job, created_at = r.created_at from r
    where (i.batch, i.place, i.tenant, i.job) = (r.batch, r.place, r.tenant, r.old)
)
update batch_item i set job = r.job, created_at = r.created_at from r
where i.borrowed and (i.job, i.tenant) = (r.old, r.tenant);
