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

-- name: notes_find, each row
-- One row for each asked, in order: its latest version; whether the whole tenant has a correction of that
-- name; how many notes the attempt has written; the owner's corrections; and the version with that id.
select l.version, l.correction, l.job, case when l.correction then l.labels::text end,
       (select correction from note where key = r.shared_key order by version desc limit 1),
       (select attempt_writes from note
        where job = r.job and attempt = r.attempt and attempt > 0 and tenant + 0 = r.tenant
        order by attempt_writes desc limit 1),
       (select count(*) from note
        where correction and (tenant, "user") = (r.tenant, r.who collate "C")
          and r.attempt = 0 and (r.job is not null or l.correction)),
       s.id, s."user", s.name, s.text, s.labels::text, s.job, s.correction, s.version, s.author, s.created_at
from unnest($1::uuid[], $2::uuid[], $3::uuid[], $4::int8[], $5::text[], $6::uuid[], $7::int8[])
    with ordinality as r (key, shared_key, id, tenant, who, job, attempt, place)
left join lateral (select * from note where key = r.key order by version desc limit 1) l on true
left join lateral (
    select * from note where (id, tenant, "user") = (r.id, r.tenant, r.who collate "C") offset 0
) s on true
order by r.place;

-- name: note_drop, each row
-- Its versions up to that one.
delete from note n using unnest($1::uuid[], $2::int8[]) as r (key, version)
where n.key = r.key and n.version <= r.version;

-- name: note_insert, each row
with r as (
    select * from unnest($1::uuid[], $2::int8[], $3::uuid[], $4::int8[], $5::timestamptz[], $6::bool[],
                         $7::uuid[], $8::int8[], $9::int8[], $10::text[], $11::text[], $12::text[],
                         $13::text[], $14::text[], $15::text[])
        as r (key, version, id, tenant, at, correction, job, attempt, writes, author, who, name, labels,
              text, words)
), replaced as (
    update note n set replaced_at = r.at from r where (n.key, n.version) = (r.key, r.version - 1)
)
insert into note
select key, version, id, tenant, at, null, correction, job, attempt, writes, author, who, name,
       label_hashes(labels::jsonb), labels::jsonb, text, to_tsvector('note_words', words)
from r;

-- name: notes_list
-- Of tenant $1 and user $2 (every user if null): every version of name $3, or else the latest ones, with
-- labels $4 and any of the words $5, created before $6. From place $7, up to $8: those that fit in $9
-- bytes, and one more. Each follows the number that there would be without that last limit.
with page as (
    select * from (
        select id, "user", name, text, labels, job, correction, version, author, created_at,
               case when $5::text is not null then array[
                   correction::int, length(words) - length(ts_delete(words, note_terms($5))),
                   ts_rank(words, note_query($5), 1)] end as rank
        from note
        where tenant = $1::int8 and tenant > 0 and ($2::text is null or "user" in ('', $2))
          and case when $3::text is null then replaced_at is null else name = $3 end
          and ($4::text is null or labels @> $4::jsonb)
          and ($5 is null or words @@ note_query($5))
          and created_at < $6::timestamptz
    ) found order by rank desc, created_at desc offset $7::int8 limit $8::int8
)
select found, id, "user", name, text, labels::text, job, correction, version, author, created_at
from (select *, count(*) over () as found,
             sum(octet_length(text) + octet_length(labels::text))
                 over (order by rank desc, created_at desc rows between unbounded preceding and 1 preceding)
                 as before
      from page) sized
where coalesce(before, 0) < $9::int8 order by rank desc, created_at desc;

-- name: turn_insert, each row
insert into turn
select * from unnest($1::uuid[], $2::int8[], $3::uuid[], $4::timestamptz[], $5::bytea[]);
