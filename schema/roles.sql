-- Runs before the migrations, as whoever connects. None of the roles can log in: a login is given one.
do $$
declare
    name text;
begin
    foreach name in array array['paddock_owner', 'paddock_broker', 'paddock_finance'] loop
        if to_regrole(name) is null then
            execute format('create role %I nologin', name);
        end if;
    end loop;
    if to_regnamespace('paddock') is null then
        foreach name in array array['paddock_owner', 'paddock_broker', 'paddock_finance'] loop
            if not pg_has_role(name, 'member') then
                execute format('grant %I to current_user', name);
            end if;
        end loop;
        create schema paddock authorization paddock_owner;
        create schema paddock_report authorization paddock_owner;
    end if;
end $$;

set local role paddock_owner;
set local search_path = paddock;
create table if not exists migration (
    version int primary key,
    applied_at timestamptz not null default now()
);
