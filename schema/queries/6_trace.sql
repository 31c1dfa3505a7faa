-- What the broker adds to an attempt's trace.

-- name: trace_attempt
select worker, started_at, ended_at, reason,
       (select sum(amount) from ledger l
        where (l.job, l.tenant, nullif(l.attempt, 0), l.call) = (a.job, a.tenant, a.number, 0))
from attempt a where (job, tenant, number) = ($1::uuid, $2::int8, $3::int8);

-- name: trace_calls, each row
-- Each that is settled, after the place of the event that asks for it.
select r.event, c.amount, c.request_id, c.estimated, c.input_tokens, c.cache_read_tokens,
       c.cache_write_tokens, c.output_tokens
from unnest($1::uuid[], $2::int8[], $3::int8[], $4::int8[], $5::int8[]) as r (job, tenant, attempt, call, event)
cross join lateral (
    select * from route_call where (job, tenant, attempt, call) = (r.job, r.tenant, r.attempt, r.call) offset 0
) c;
