import type { Hash, Kind, Sealed, TenantKeys, UpstreamProfile } from "../../contracts/snapshot.ts";
import type { UpstreamKey } from "./catalogs.ts";
import type { Database, Statement } from "./database.ts";
import type { Health } from "./scheduler-link.ts";

/** All that a poll needs from Postgres. The Scheduler keeps a copy for each upstream. */
export interface PollInput extends UpstreamKey {
  /** Taken when this was read, so that a poll which began from it cannot overwrite a later poll or edit. */
  ticket: string;
  /** Of the settings. */
  version: number;
  /** As the admin wrote them. */
  settings: { connector?: string };
  keys: TenantKeys;
  secrets: [name: string, value: Sealed][];
  /** These three are from the last good poll. */
  profile: Pick<UpstreamProfile, "protocol" | "handshake" | "auth"> | null;
  kinds: Kind[];
  digest: Hash | null;
}

/** Tells whether a copy is current. */
export interface Fingerprint extends UpstreamKey {
  fingerprint: string;
  /** Roughly what reading the upstream's row takes. */
  bytes: number;
}

export interface UpstreamRow {
  fingerprint: string;
  input: PollInput;
  /** As of the last poll or edit that was written to Postgres. */
  health: Health;
}

/** What the Scheduler's copies are made from. */
export interface PollInputSource {
  /** Of these tenants' upstreams or, without a list, of every tenant's. */
  fingerprints(tenants?: string[]): Promise<Fingerprint[]>;
  /** Leaves out the upstreams that do not exist. */
  rows(upstreams: UpstreamKey[]): Promise<UpstreamRow[]>;
}

/** Each upstream with its tenant's keys and the secrets that it uses. */
function withCredentials(db: Database): Statement {
  return db`
    upstreams,
    lateral (select keys from tenants where tenants.name = upstreams.tenant) as tenant_keys,
    lateral (
      select coalesce(json_agg(array[secrets.name, sealed] order by secrets.name), '[]') as secrets from secrets
      where secrets.tenant = upstreams.tenant and secrets.name = any(header_secrets || upstreams.secret)
    ) as used,
    lateral (select md5(concat_ws(' ', version, poll_ticket, keys, secrets)) as fingerprint) as hashed`;
}

export function pollInputSource(db: Database): PollInputSource {
  return {
    async fingerprints(tenants): Promise<Fingerprint[]> {
      const rows = await db`
        select tenant, name, fingerprint,
          catalog_text_bytes + octet_length(settings::text) + octet_length(secrets::text) as bytes
        from ${withCredentials(db)} where ${tenants}::text[] is null or tenant = any(${tenants}::text[])`;
      return rows as Fingerprint[];
    },

    async rows(upstreams): Promise<UpstreamRow[]> {
      const rows = await db`
        select tenant, name, fingerprint, nextval('poll_tickets') as ticket, version, settings, keys, secrets,
          profile, catalog_digest, poll_ticket, state, error, failures, checked_at, next_poll_at,
          array(select distinct kind::text from catalog_objects
                where catalog_objects.tenant = upstreams.tenant and upstream = upstreams.name
                  and position is not null) as kinds
        from ${withCredentials(db)}
        where (tenant, name) in (select * from unnest(
          ${upstreams.map(({ tenant }) => tenant)}::text[], ${upstreams.map(({ name }) => name)}::text[]))`;
      return rows.map((row) => {
        const { tenant, name, ticket, version, settings, keys, secrets, kinds, state, error, failures } = row;
        const { protocol, handshake, auth } = row.profile ?? {};
        const profile = row.profile && { protocol, handshake, auth };
        const digest = row.catalog_digest;
        const times = {
          checkedAt: row.checked_at?.getTime() ?? null,
          nextPollAt: row.next_poll_at.getTime(),
        };
        return {
          fingerprint: row.fingerprint,
          input: { tenant, name, ticket, version, settings, keys, secrets, profile, kinds, digest },
          health: { rowTicket: row.poll_ticket, state, error, failures, ...times },
        };
      });
    },
  };
}
