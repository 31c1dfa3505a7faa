-- In each query, an approval is its columns up to `terms`, and then whether its job is unfinished.

-- name: approvals_by_id, each row
-- Each is followed by its job. Tenant 0 stands for a caller who may act for several.
select a.id, a.tenant, a.job, a.digest, a.state, a.created_at, a.expires_at, a.used_by, a.terms,
       j.state = 'queued', j.*
from unnest($1::uuid[], $2::int8[]) as r (id, tenant)
join approval a on a.id = r.id and r.tenant in (0, a.tenant)
cross join lateral (select * from job_record where (id, tenant) = (a.job, a.tenant) offset 0) j;

-- name: approvals_by_digest, each row
-- For each asked: its digest, how many its job has pending, and any approval that still answers it.
select r.digest,
       (select count(*) from approval where job = r.job and tenant + 0 = r.tenant and state || '' = 'pending'),
       a.*
from unnest($1::uuid[], $2::int8[], $3::uuid[]) as r (job, tenant, digest)
left join lateral (
    select id, tenant, job, digest, state, created_at, expires_at, used_by, terms, true from approval
    where job = r.job and tenant + 0 = r.tenant and digest = r.digest
      and state not in ('used', 'expired', 'withdrawn')
    limit 1
) a on true;

-- name: approvals_due
-- Up to $2 that are open and expire first, due or not. Those due by $1 are followed by their job.
select a.id, a.tenant, a.job, a.digest, a.state, a.created_at, a.expires_at, a.used_by, a.terms,
       j.state = 'queued', j.*
from (select * from approval where state in ('pending', 'allowed') order by expires_at limit $2::int8) a
left join lateral (
    select * from job_record where a.expires_at <= $1::timestamptz and (id, tenant) = (a.job, a.tenant)
    offset 0
) j on true
order by a.expires_at;

-- name: approval_insert, each row
insert into approval
select id, tenant, job, digest, 'pending', created_at, expires_at, '', terms, proposal
from unnest($1::uuid[], $2::int8[], $3::uuid[], $4::uuid[], $5::timestamptz[], $6::timestamptz[],
            $7::bytea[], $8::bytea[]) as r (id, tenant, job, digest, created_at, expires_at, terms, proposal);

-- name: approval_update, each row
update approval a set state = r.state, used_by = r.used_by, terms = r.terms, expires_at = r.expires_at
from unnest($1::uuid[], $2::int8[], $3::text[], $4::text[], $5::bytea[], $6::timestamptz[])
    as r (id, tenant, state, used_by, terms, expires_at)
where (a.id, a.tenant) = (r.id, r.tenant);

-- name: approval_give_back, each row
update approval a set state = 'allowed', used_by = ''
from unnest($1::uuid[], $2::int8[]) as r (id, tenant) where (a.id, a.tenant) = (r.id, r.tenant);

-- name: approval_proposal
select proposal from approval where (id, tenant) = ($1::uuid, $2::int8);

-- name: approvals_list
-- For a reader; $1 and $2 are as in 6_reports.sql. Up to $7 after time $5 and id $6, in state $3 ('' for
-- any), of job $4 and with id $8. With an id, each is followed by its proposal and its job's spec.
select id, tenant, job, digest, state, created_at, expires_at, used_by, terms, unfinished,
       case when $8::uuid is not null then proposal end,
       (select spec from job j where $8 = a.job and (j.id, j.tenant) = (a.job, a.tenant))
from approval a,
     lateral (select exists (select from queue q where (q.job, q.tenant) = (a.job, a.tenant))) q (unfinished)
where ($1::int8 = 0 or tenant = $1)
  and ($2::text is null or tenant in (select id from tenant where plan = $2))
  and ($4::uuid is null or job = $4) and ($8 is null or id = $8)
  and (created_at, id) > ($5::timestamptz, $6::uuid)
  and case when $3::text = '' then true
           when $3 in ('pending', 'allowed') then state = $3 and unfinished
           when $3 = 'withdrawn' then state = $3 or state in ('pending', 'allowed') and not unfinished
           else state = $3 end
order by created_at, id limit $7::int8;
