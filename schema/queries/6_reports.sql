-- Readers plan these anew for each call, so a condition on a constant costs nothing. In each, $1
-- and $2 are what the caller may see: one tenant (0 for any) and one plan (null for any).

-- name: in_index_order
-- For this transaction. Statistics that lag behind a large submit would have a page sort it whole.
select set_config('enable_sort', 'off', true);

-- name: jobs_list
-- Up to $7 jobs created from $5 to before $6, oldest first if $9: those that fit in $8 bytes, and
-- one more. $3 says which table to start from. The filters are the state $4 ('unfinished' and
-- 'unsuccessful' stand for several), id $10, batch $11, user $12 and labels $13. Each job is followed
-- by how many were found before the cut, and with $14 by its spec if that is large.
with page as (
    select * from (
        -- A branch with a `where` of its own would be read whole, and not in an index's order.
        select id, tenant, created_at, $3::text = 'id' and id = $10::uuid as wanted from job
        union all
        select job, tenant, created_at, $3 = 'batch' and batch = $11::uuid and place >= 0
        from batch_item
        union all
        select job, tenant, created_at, $3 = 'user' and "user" = $12::text and "user" <> ''
        from job_tag
        union all
        select job, tenant, created_at,
               $3 = 'outcome' and state <> 'succeeded' and ($4::text = 'unsuccessful' or state = $4)
        from outcome
        union all
        select job, tenant, created_at, $3 = 'queue' from queue
        union all
        select q.job, q.tenant, q.created_at, true from lease join queue q using (job, tenant)
        where $3 = 'lease'
        union all
        select id, tenant, created_at, $3 = 'job' and ($1::int8 = 0 or tenant > 0) from job
    ) c
    where wanted and ($1 = 0 or tenant = $1)
      and ($2::text is null or tenant in (select id from tenant where plan = $2))
      and created_at >= $5::timestamptz and created_at < $6::timestamptz
      and ($11 is null or $3 = 'batch'
           or exists (select from batch_item i
                      where (i.batch, i.created_at, i.job) = ($11, c.created_at, c.id)
                        and i.place >= 0 offset 0))
      and (($12 is null and $13::text is null)
           or (select ($12 is null or "user" = $12) and ($13 is null or labels @> $13::jsonb)
               from job_tag t where (t.job, t.tenant) = (c.id, c.tenant)))
      and ($4 = '' or coalesce(
               (select state from outcome o where (o.job, o.tenant) = (c.id, c.tenant)),
               (select 'running' from lease l where (l.job, l.tenant) = (c.id, c.tenant)), 'queued')
           = any (case $4 when 'unfinished' then '{queued,running}'
                          when 'unsuccessful' then '{failed,stopped,cancelled}' else array[$4] end))
    order by case when $9::bool then created_at end, case when not $9 then created_at end desc
    limit $7::int8
), sized as (
    select p.*, count(*) over () as found, row_number() over in_order as place,
           sum(octet_length(case when $14::bool then j.spec else coalesce(j.brief, j.spec) end)
               + coalesce(octet_length(o.result), 0))
               over (in_order rows between unbounded preceding and 1 preceding) as before
    from page p
    cross join lateral (select * from job where (id, tenant) = (p.id, p.tenant) offset 0) j
    left join lateral (select * from outcome where (job, tenant) = (p.id, p.tenant) offset 0) o on true
    window in_order as (order by case when $9 then p.created_at end, p.created_at desc)
)
select j.*, s.found,
       (select spec from job where $14 and (id, tenant) = (j.id, j.tenant) and j.brief is not null)
from sized s
cross join lateral (select * from job_record where (id, tenant) = (s.id, s.tenant) offset 0) j
where coalesce(s.before, 0) < $8::int8 order by s.place;

-- name: batch_summary
-- Of batch $3, over the tenants that the caller may see.
with seen as (
    select * from batch
    where id = $3::uuid and ($1::int8 = 0 or tenant = $1)
      and ($2::text is null or tenant in (select id from tenant where plan = $2))
)
select totals.*, counts.*
from (select min(created_at), sum(cost), sum(cost_limit) from seen) totals, (
    select count(*), count(*) filter (where o.state is null and l.job is null), count(l.job),
           count(*) filter (where o.state = 'succeeded'), count(*) filter (where o.state = 'failed'),
           count(*) filter (where o.state = 'stopped'), count(*) filter (where o.state = 'cancelled')
    from batch_item i
    left join outcome o using (job, tenant)
    left join lease l using (job, tenant)
    where i.batch = $3 and i.tenant in (select tenant from seen)
) counts;

-- name: batch_page
-- Up to $5 jobs of batch $3 from place $4, each followed by its place.
select j.*, i.place
from (select * from batch_item
      where batch = $3::uuid and place >= $4::int8 and ($1::int8 = 0 or tenant = $1)
        and ($2::text is null or tenant in (select id from tenant where plan = $2))
      order by place, tenant limit $5::int8) i
cross join lateral (select * from job_record where (id, tenant) = (i.job, i.tenant) offset 0) j
order by i.place, i.tenant;
