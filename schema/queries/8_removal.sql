-- Retention and erasure. These come last, so that they see what the rest of a commit has added.

-- name: jobs_to_expire
-- Up to $3 of tenant $1's jobs that have lingered since before $2, and as many that are next by age:
-- those whose results fit in $4 bytes, and one more. Each is followed by whether it lingers, and by
-- whether an unfinished job needs it.
with next as (
    (select job, true as lingers, since from lingering_job
     where tenant = $1::int8 and since < $2::timestamptz order by since limit $3::int8)
    union all
    (select id, false, created_at from job
     where tenant = any (array[$1]) and tenant > 0 and created_at < $2
       and created_at > coalesce((select passed from retention where tenant = $1), '-infinity')
     order by tenant, created_at limit $3) -- which only job_by_tenant gives
), sized as (
    select *, sum((select octet_length(result) from outcome o where (o.job, o.tenant) = (n.job, $1)))
                  over (order by lingers, since rows between unbounded preceding and 1 preceding) as before
    from next n
)
select j.*, s.lingers,
       exists (select from job_need n join queue q using (job, tenant)
               where (n.needed, n.tenant) = (j.id, j.tenant) offset 0)
from sized s
cross join lateral (select * from job_record where (id, tenant) = (s.job, $1) offset 0) j
where coalesce(s.before, 0) < $4::int8;

-- name: blobs_are_loose
select exists (select from loose_blob where tenant = $1::int8 and since < $2::timestamptz);

-- name: jobs_to_cancel
-- Up to $4 of tenant $3's jobs, among the $2 unfinished ones after id $1.
select j.*
from (select * from (select job, tenant from queue where job > $1::uuid order by job limit $2::int8) ahead
      where tenant = $3::int8 limit $4::int8) q
cross join lateral (select * from job_record where (id, tenant) = (q.job, q.tenant) offset 0) j
order by j.id;

-- name: queue_ahead
-- The last of those $2, if there are so many.
select job from queue where job > $1::uuid order by job offset $2::int8 - 1 limit 1;

-- name: erasure_has_rows
select exists (select from job where tenant = $1::int8 and tenant > 0)
    or exists (select from blob_chunk where tenant = $1) or exists (select from loose_blob where tenant = $1)
    or exists (select from lingering_job where tenant = $1) or exists (select from outbox where tenant = $1)
    or exists (select from inbox where tenant = $1) or exists (select from batch where tenant = $1 and tenant > 0)
    or exists (select from note where tenant = $1 and tenant > 0);

-- name: retention_save
insert into retention values ($1::int8, $2::timestamptz)
on conflict (tenant) do update set passed = excluded.passed;

-- name: job_linger, each row
insert into lingering_job select tenant, job, since
from unnest($1::uuid[], $2::int8[], $3::timestamptz[]) as r (job, tenant, since)
on conflict (tenant, job) do update set since = excluded.since;

-- name: job_strip, each row
with r as (
    select * from unnest($1::uuid[], $2::int8[], $3::bytea[], $4::bytea[]) as r (job, tenant, spec, result)
), stripped as (
    update job j set brief = null, spec = r.spec from r where (j.id, j.tenant) = (r.job, r.tenant)
), settled as (
    delete from lingering_job l using r where (l.tenant, l.job) = (r.tenant, r.job)
), turns as (
    delete from turn t using r where (t.job, t.tenant) = (r.job, r.tenant)
), checkpoints as (
    delete from checkpoint c using r where (c.job, c.tenant) = (r.job, r.tenant)
), approvals as (
    delete from approval a using r where a.job = r.job and a.tenant + 0 = r.tenant
), released as (
    delete from job_need n using r where n.job = r.job and n.tenant + 0 = r.tenant
    returning n.tenant, n.needed
), loosened as (
    insert into loose_blob select distinct tenant, needed, '-infinity'::timestamptz from released
    on conflict do nothing
)
update outcome o set result = r.result from r where (o.job, o.tenant) = (r.job, r.tenant);

-- name: blobs_collect
-- Of up to $3 of tenant $1's blobs that are loose since before $2: deletes up to $4 chunks of those that
-- no job needs, the last first so that what is left is not taken for the whole.
with loose as (
    select blob, exists (select from job_need where (needed, tenant) = (blob, $1::int8) offset 0) as needed
    from loose_blob where tenant = $1 and since < $2::timestamptz order by since limit $3::int8
), deleted as (
    delete from blob_chunk where ctid = any (array(
        select c.ctid from loose l cross join lateral (
            select ctid from blob_chunk where (tenant, blob) = ($1, l.blob) order by number desc
            limit $4::int8
        ) c where not l.needed limit $4))
)
delete from loose_blob b using loose l
where (b.tenant, b.blob) = ($1, l.blob)
  and (l.needed or not exists (select from blob_chunk c where (c.tenant, c.blob) = ($1, l.blob) offset 0));

-- name: erase_rows
select erase_rows($1::int8::int, $2::int8::int);

-- name: report_pages_are_left
select exists (select from report_page where made_at < $1::timestamptz);

-- name: report_pages_drop
delete from report_page
where ctid = any (array(select ctid from report_page where made_at < $1::timestamptz limit $2::int8));
