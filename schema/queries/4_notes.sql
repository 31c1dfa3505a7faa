-- Notes, and the turns of conversations.

-- name: corrections_count
select t.id, count(*) from tenant t join note n on n.tenant = t.id
where n.correction and n.replaced_at is null group by t.id;

-- name: corrections_load, each row
-- For each lease, the newest corrections that fit in `most` and `room`, as they were at `as_of`. It looks
-- through all that the tenant and the user have, which is why their number has a limit.
select r.lease, c.created_at, c.text
from (select *, label_hashes(coalesce(labels, '{}')::jsonb) as hashes
      from unnest($1::int8[], $2::int8[], $3::text[], $4::text[], $5::timestamptz[], $6::int8[], $7::int8[])
          as r (lease, tenant, who, labels, as_of, most, room) offset 0) r
cross join lateral (
    select *, sum(octet_length(text)) over (order by created_at desc, key) as bytes
    from (select n.* from (select '' union select r.who) owner (who)
          cross join lateral (
              select key, created_at, text from note
              where correction and (tenant, "user") = (r.tenant, owner.who collate "C")
                and created_at <= r.as_of and coalesce(replaced_at > r.as_of, true)
                and label_hashes <@ r.hashes
              order by created_at desc limit r.most) n
          order by created_at desc, key limit r.most) newest
) c
where c.bytes <= r.room order by c.bytes;

-- name: turns_load, each row
-- For each lease, the last turns up to `as_of` that fit in `most` and `room`, oldest first.
select r.lease, t.job, t.turn
from unnest($1::int8[], $2::uuid[], $3::timestamptz[], $4::int8[], $5::int8[])
    as r (lease, conversation, as_of, most, room)
cross join lateral (
    select *, sum(octet_length(turn)) over (order by at desc, job desc) as bytes
    from (select job, at, turn from turn
          where conversation = r.conversation and tenant > 0 and at <= r.as_of
          order by at desc, job desc limit r.most) latest
) t
where t.bytes <= r.room order by t.at, t.job;

-- name: turn_insert, each row
insert into turn
select * from unnest($1::uuid[], $2::int8[], $3::uuid[], $4::timestamptz[], $5::bytea[]);
