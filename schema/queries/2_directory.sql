-- name: keyring_load
select wrapped from keyring;

-- name: keyring_insert
insert into keyring (wrapped) values ($1::bytea);

-- name: plans_load
select name, settings from plan;

-- name: plan_save, each row
insert into plan select * from unnest($1::text[], $2::bytea[])
on conflict (name) do update set settings = excluded.settings;

-- name: tenants_load
select t.id, t.name, t.wrapped_key, t.created_at, t.settings, t.state, h.number, h.hash, h.signature,
       greatest((select max(number) from audit where tenant = t.id and number < 1::int8 << 62),
                (select max(entry) from ledger where tenant = t.id and entry < 1::int8 << 62))
from tenant t left join audit_head h on h.tenant = t.id order by t.id;

-- name: tenant_save, each row
insert into tenant
select id, name, key, at, settings, plan, state, string_to_array(writers, chr(10)),
       string_to_array(readers, chr(10))
from unnest($1::int8[], $2::text[], $3::bytea[], $4::timestamptz[], $5::bytea[], $6::text[],
            $7::text[], $8::text[], $9::text[])
    as r (id, name, key, at, settings, plan, state, writers, readers)
on conflict (id) do update
set (wrapped_key, settings, plan, state, database_roles, report_roles) =
    (excluded.wrapped_key, excluded.settings, excluded.plan, excluded.state, excluded.database_roles,
     excluded.report_roles);

-- name: periods_load
select subject, at, actor from audit where tenant = 0 and action = 'period.close';

-- name: config_load
select (select max(version) from config), p.cpu_second, p.gib_second, p.version
from (select) one
left join (select * from compute_price order by version desc limit 1) p on true;

-- name: config_insert, each row
insert into config select * from unnest($1::int8[], $2::timestamptz[], $3::text[], $4::bytea[]);

-- name: compute_price_insert, each row
insert into compute_price
select * from unnest($1::int8[], $2::timestamptz[], $3::numeric[], $4::numeric[]);

-- name: model_prices_load
select model, set_on, price from model_price order by version;

-- name: model_price_insert, each row
insert into model_price select * from unnest($1::int8[], $2::text[], $3::date[], $4::bytea[]);

-- name: tokens_load
select public_key, role, tenant, plan, name, created_at, revoked_at from token;

-- name: token_insert, each row
insert into token
select key, role, nullif(tenant, 0), plan, name, at
from unnest($1::bytea[], $2::text[], $3::int8[], $4::text[], $5::text[], $6::timestamptz[])
    as r (key, role, tenant, plan, name, at);

-- name: token_revoke, each row
update token set revoked_at = r.at
from unnest($1::bytea[], $2::timestamptz[]) as r (key, at) where public_key = r.key;

-- name: secrets_load
select tenant, name, value, updated_at from secret;

-- name: secret_save, each row
-- The last row for a name counts, and a null value deletes.
with latest as (
    select distinct on (tenant, name) *
    from unnest($1::int8[], $2::text[], $3::bytea[], $4::timestamptz[])
        with ordinality as r (tenant, name, value, at, place)
    order by tenant, name, place desc
), deleted as (
    delete from secret s using latest l
    where (s.tenant, s.name) = (l.tenant, l.name) and l.value is null
)
insert into secret select tenant, name, value, at from latest where value is not null
on conflict (tenant, name) do update set value = excluded.value, updated_at = excluded.updated_at;
