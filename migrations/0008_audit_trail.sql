-- More about a call's caller. Null in earlier rows.
alter table audited_calls
  add column token_id_json text,
  -- Each element is one team's name as JSON text.
  add column teams_json text[],
  add column client_json text,
  add column ip_json text,
  add column trace_id text;

-- Requests that were answered 401 or 403.
create table audited_refusals (
  id uuid primary key,
  tenant slug not null references tenants on delete cascade,
  at timestamptz not null,
  endpoint text not null,
  status integer not null,
  verified boolean not null,
  reason_json text not null,
  server slug,
  route text,
  subject_json text collate "C",
  token_id_json text,
  client_json text,
  ip_json text,
  -- Set in a row that stands for this many refusals that were left out.
  omitted bigint,
  -- Whether the collector had it before it was stored.
  exported boolean not null
);
create index audited_refusals_by_tenant on audited_refusals (tenant, at, id);
create index audited_refusals_by_age on audited_refusals (at);

-- The tenants whose document has `export.audit`, and what that says.
create table audit_exports (
  tenant slug primary key references tenants on delete cascade,
  settings json not null
);

-- The records that a collector has yet to take. It is a set and not a cursor, which would pass over a record
-- that commits late.
create table audit_outbox (
  id uuid not null,
  kind text not null,
  tenant slug not null references audit_exports on delete cascade,
  position bigint generated always as identity,
  queued_at timestamptz not null default now(),
  -- About the size of the record, so that a batch can be bounded before it is read.
  bytes integer not null,
  primary key (id, kind)
);
create index audit_outbox_by_tenant on audit_outbox (tenant, position);

-- A trigger, so that a record joins the outbox in the transaction that stores it, whoever does that.
create function add_to_audit_outbox() returns trigger language plpgsql as $$
begin
  insert into audit_outbox (id, kind, tenant, bytes)
  select new.id, tg_argv[0], tenant, octet_length(row_to_json(new)::text)
  from audit_exports where tenant = new.tenant for key share
  on conflict do nothing;
  return null;
end $$;

create trigger export after insert on audited_calls
  for each row execute function add_to_audit_outbox('call');
create trigger export after insert on audited_sign_ins
  for each row execute function add_to_audit_outbox('sign-in');
create trigger export after insert on audited_refusals
  for each row when (not new.exported) execute function add_to_audit_outbox('refusal');
-- Deferred, so that the change which starts an export is its first record.
create constraint trigger export after insert on changes initially deferred
  for each row when (new.source = 'admin') execute function add_to_audit_outbox('change');
