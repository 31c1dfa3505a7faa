-- name: audit_heads
-- As in 6_reports.sql, $1 and $2 are what the caller may see.
select t.name, h.number, h.hash, h.signature
from tenant t left join audit_head h on h.tenant = t.id
where ($1::int8 = 0 or t.id = $1) and ($2::text is null or t.plan = $2) order by t.id;

-- name: audit_head_load
select h.number, h.hash, h.signature, t.name
from (select) one left join tenant t on t.id = $1::int8 left join audit_head h on h.tenant = $1;

-- name: audit_page
-- Up to $5 rows after row $4 of chain $3. The filters are subject $6, action $7, actor $8, and the
-- times from $9 to before $10.
select a.tenant, t.name, a.number, a.at, a.actor, a.action, a.subject, a.detail, a.amount, a.hash
from (select * from audit
      where (tenant, number) > ($3::int8, $4::int8) and ($1::int8 = 0 or tenant = $1)
        and ($1 = 0 or $1 <> $3 or number > $4) -- or the scan would start at the chain's first row
        and ($2::text is null or tenant in (select id from tenant where plan = $2))
        and ($6::text = '' or subject = $6)
        and ($7::text = '' or action = $7 or starts_with(action, $7 || '.')
             or split_part(action, '.', 2) = $7)
        and ($8::text = '' or actor = $8)
        and ($9::timestamptz is null or at >= $9) and ($10::timestamptz is null or at < $10)
      order by tenant, number limit $5::int8) a
join tenant t on t.id = a.tenant
order by a.tenant, a.number;

-- name: audit_span
-- Rows $2 to $3 of chain $1. In this and the next, each row says first whether it has all of its
-- columns, and the limit is for tables that have lost their keys.
select (at, actor, action, subject, detail) is not null,
       number, at, actor, action, subject, detail, amount, hash, seal
from audit where tenant = $1::int8 and number between $2::int8 and $3::int8
order by number limit 100000;

-- name: ledger_span
select l is not null, l.* from ledger l
where tenant = $1::int8 and entry between $2::int8 and $3::int8 order by entry limit 100000;

-- name: audit_strays
-- The first rows of chain $1 that are past its present head, or have no number; and with the operator's
-- chain, a tenant that it does not know.
select coalesce((select min(number) from audit where tenant = $1 and number > head)::text,
                (select 'null' from audit where tenant = $1 and number is null limit 1)),
       coalesce((select min(entry) from ledger where tenant = $1 and entry > head)::text,
                (select 'null' from ledger where tenant = $1 and entry is null limit 1)),
       (select name from tenant where $1 = 0 and id <> 0 except all
        select subject from audit where $1 = 0 and tenant = 0 and action = 'tenant.create' limit 1)
from (select coalesce((select number from audit_head where tenant = $1::int8), 0) as head) h;

-- name: totals_check
-- The first of tenant $1's totals that is not the sum of its ledger rows, or is missing.
with daily as (
    select day, meter, model, route, shared, provider, unit_price, cost_center, tenant_paid, estimated,
           incurred, sum(quantity) as quantity, sum(amount) as amount, sum(billed) as billed,
           count(*) as rows, min(entry) as first, max(entry) as last
    from ledger where tenant = $1::int8 group by 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
), summed as (
    select $1::int as tenant, monthly, start as day, meter, model, route, shared, provider, unit_price,
           cost_center, tenant_paid, estimated, case when incurred = day then start else incurred end,
           sum(quantity), sum(amount), sum(billed), sum(rows)::int8, min(first), max(last)
    from daily,
         lateral (values (false, day), (true, date_trunc('month', day::timestamp)::date))
             as span (monthly, start)
    group by 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13
), stored as (
    select * from cost_total where tenant = $1
)
select to_char(day, case when monthly then 'YYYY-MM' else 'YYYY-MM-DD' end), meter, model
from ((table stored except all table summed) union all (table summed except all table stored)) wrong
order by day, monthly limit 1;
