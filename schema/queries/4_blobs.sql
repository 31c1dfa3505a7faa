-- name: blob_put
insert into blob_chunk (tenant, blob, number, size, data)
values ($1::int8, $2::uuid, $3::int8, $4::int8, $5::bytea) on conflict do nothing;

-- name: blob_end_insert, each row
insert into blob_chunk (tenant, blob, number, size, data)
select * from unnest($1::int8[], $2::uuid[], $3::int8[], $4::int8[], $5::bytea[]) on conflict do nothing;

-- name: blob_loosen
insert into loose_blob values ($1::int8, $2::uuid, $3::timestamptz)
on conflict (tenant, blob) do update set since = excluded.since;

-- name: blob_read
-- Up to $4 chunks from number $3: those that fit in $5 bytes, and one more.
select number, data
from (select *, sum(size) over (order by number) - size as before
      from (select * from blob_chunk
            where tenant = $1::int8 and blob = $2::uuid and number >= $3::int8
            order by number limit $4::int8) ahead) c
where before < $5::int8 order by number;

-- name: blob_sizes, each row
-- One row for each asked, in order: where the file's last chunk ends, or null if it has none.
select (select number * r.chunk_bytes + size from blob_chunk c
        where (c.tenant, c.blob) = (r.tenant, r.blob) order by number desc limit 1)
from unnest($1::int8[], $2::uuid[], $3::int8[]) with ordinality as r (tenant, blob, chunk_bytes, place)
order by place;
