-- name: hold_insert, each row
insert into hold select * from unnest($1::uuid[], $2::int8[], $3::int8[], $4::bytea[]);

-- name: hold_delete, each row
delete from hold h using unnest($1::uuid[], $2::int8[], $3::int8[]) as r (job, tenant, call)
where (h.job, h.tenant, h.call) = (r.job, r.tenant, r.call);

-- name: route_call_insert, each row
insert into route_call
select * from unnest($1::uuid[], $2::int8[], $3::int8[], $4::int8[], $5::text[], $6::text[],
                     $7::timestamptz[], $8::timestamptz[], $9::int8[], $10::text[], $11::int8[],
                     $12::int8[], $13::int8[], $14::int8[], $15::numeric[], $16::bool[], $17::bool[]);

-- name: ledger_insert, each row
with charged as (
    insert into ledger
    select * from unnest($1::int8[], $2::int8[], $3::timestamptz[], $4::uuid[], $5::uuid[], $6::int8[],
                         $7::int8[], $8::date[], $9::date[], $10::text[], $11::bool[], $12::text[],
                         $13::text[], $14::text[], $15::text[], $16::numeric[], $17::bool[],
                         $18::bool[], $19::bool[], $20::text[], $21::text[], $22::numeric[],
                         $23::numeric[], $24::numeric[], $25::numeric[])
    returning *
)
insert into cost_total as t
select tenant, monthly, start, meter, model, route, shared, provider, unit_price, cost_center,
       tenant_paid, estimated, case when incurred = day then start else incurred end,
       sum(quantity), sum(amount), sum(billed), count(*), min(entry), max(entry)
from charged,
     lateral (values (false, day), (true, date_trunc('month', day::timestamp)::date))
         as span (monthly, start)
group by 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13
on conflict on constraint cost_total_pkey do update
set quantity = t.quantity + excluded.quantity, amount = t.amount + excluded.amount,
    billed = t.billed + excluded.billed, rows = t.rows + excluded.rows,
    last_entry = excluded.last_entry;

-- name: spending_load
-- Each tenant's spending on each route ('' for compute), on day $1 and since day $2.
select t.id, c.* from tenant t cross join lateral (
    select route, shared, sum(amount) filter (where not monthly) as day,
           sum(amount) filter (where monthly) as month
    from (select * from cost_total where tenant = t.id and not monthly and day >= $1::date
          union all
          select * from cost_total where tenant = t.id and monthly and day >= $2::date) periods
    where meter <> 'adjustment' group by 1, 2
) c;

-- name: adjustments_find, each row
-- One row for each asked, in order: the job's last charge, and the adjustment.
select j.*, a.*
from unnest($1::text[], $2::int8[], $3::uuid[]) with ordinality as r (id, tenant, job, place)
left join lateral (
    select batch, incurred, cost_center from ledger
    where r.job <> '00000000-0000-0000-0000-000000000000' and job = r.job and tenant + 0 = r.tenant
      and attempt > 0
    order by incurred desc limit 1
) j on true
left join lateral (select * from ledger where request_id = r.id and attempt = 0 offset 0) a on true
order by r.place;

-- name: alarms_load
select tenant, route, monthly, start, budget, percent from budget_alarm;

-- name: alarm_save, each row
insert into budget_alarm
select * from unnest($1::int8[], $2::text[], $3::bool[], $4::date[], $5::numeric[], $6::int8[])
on conflict (tenant, route, monthly) do update
set (start, budget, percent) = (excluded.start, excluded.budget, excluded.percent);

-- name: audit_insert, each row
insert into audit
select * from unnest($1::int8[], $2::int8[], $3::timestamptz[], $4::text[], $5::text[], $6::text[],
                     $7::text[], $8::numeric[], $9::bytea[], $10::bytea[]);

-- name: audit_head_save, each row
insert into audit_head select * from unnest($1::int8[], $2::int8[], $3::bytea[], $4::bytea[])
on conflict (tenant) do update
set number = excluded.number, hash = excluded.hash, signature = excluded.signature;
