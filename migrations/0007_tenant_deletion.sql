-- Set while the tenant's Publisher erases it. The row goes last, and holds the name until then.
alter table tenants add column deleting boolean not null default false;

-- A poll that began before an upstream's row was made belongs to an earlier upstream, or tenant, of that name.
alter table upstreams alter column poll_ticket set default nextval('poll_tickets');
