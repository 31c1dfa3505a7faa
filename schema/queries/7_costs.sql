-- As in 6_reports.sql, $1 and $2 are what the caller may see. The days are from $3 to before $6, and
-- the whole months among them from $4 to before $5. broker/report/question.c fills in the braces,
-- from its own table and never from a request.

-- name: cost_begin
begin;

-- name: cost_groups
-- The parts of each group, in order, each of one meter.
declare report no scroll cursor for
with total as not materialized (
    select * from cost_total where monthly and day >= $4 and day < $5 and $4 < $5
    union all select * from cost_total where not monthly and day >= $3 and day < $4 and $3 < $4
    union all select * from cost_total where not monthly and day >= $5 and day < $6 and $5 < $6
)
select {keys}, c.meter, c.estimated, {figures} from {source}
where ($1 = 0 or t.id = $1) and ($2 is null or t.plan = $2) {conditions} {grouping}
order by {names};

-- name: cost_fetch
fetch 5000 from report;

-- name: cost_page_keep
-- Page $2 of report $1. Caller $3 may have 16 reports kept.
with displaced as (
    delete from report_page
    where $2::int8 = 1 and owner = $3::bytea
      and report in (select report from report_page where owner = $3 and number = 1
                     order by made_at desc offset 15)
)
insert into report_page (report, number, owner, page) values ($1::uuid, $2, $3, $4::bytea);

-- name: cost_page
select page from report_page
where report = $1::uuid and number = $2::int8 and made_at > now() - interval '1 hour';

-- name: cost_lines
-- Up to $10 ledger rows, after that of tenant $7, entry $8 and meter $9. The totals say where a
-- tenant's rows of those days begin and end.
with total as not materialized (
    select * from cost_total where monthly and day >= $4 and day < $5 and $4 < $5
    union all select * from cost_total where not monthly and day >= $3 and day < $4 and $3 < $4
    union all select * from cost_total where not monthly and day >= $5 and day < $6 and $5 < $6
)
select line.*
from (select * from tenant
      where name >= $7 and ($1 = 0 or id = $1) and ($2 is null or plan = $2) order by name offset 0) t
cross join lateral (
    select min(first_entry) as first, max(last_entry) as last from total c
    where tenant = t.id {total_conditions}
) span
cross join lateral (
    select t.name, g."user", g.labels::text, c.*
    from ledger c left join job_tag g on (g.job, g.tenant) = (c.job, c.tenant)
    where c.tenant = t.id
      and c.entry between greatest(span.first, case when t.name = $7 then $8 end) and span.last
      and (t.name > $7 or (c.entry, c.meter) > ($8, $9)) and c.day >= $3 and c.day < $6 {conditions}
    order by c.entry, c.meter limit $10
) line
limit $10;
