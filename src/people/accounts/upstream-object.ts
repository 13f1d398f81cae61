import type { AccountKey } from "../../contracts/accounts.ts";
import type { Sealed, UpstreamSettings } from "../../contracts/snapshot.ts";
import { generateKey, seal, unseal } from "../../keys/seal.ts";
import { CONNECTIONS, forEachConcurrently } from "../../platform/concurrency.ts";
import { hashOf } from "../../platform/hash.ts";
import type { AccountAuth } from "../../upstream/credentials/account-auth.ts";
import type { ServerMetadata } from "../../upstream/oauth/discovery.ts";
import { type OAuthClient, register } from "../../upstream/oauth/registration.ts";
import { OAuthClientError } from "../../upstream/oauth/requests.ts";
import { type Result, toResult } from "../errors.ts";
import type { People } from "../person/address.ts";
import { ExpiringEntries } from "./expiring.ts";
import { notConnected } from "./failures.ts";
import { AccountHolder, type LocalFlag } from "./holder.ts";

const HOLDER = "holder:";
const REGISTRATION = "registration";
const CONFIGURED = "configured-client";
const ERASED_AT_A_TIME = 50;

/** All that it takes to connect an account at an upstream. */
export interface ConnectTarget {
  upstream: Pick<
    UpstreamSettings,
    "name" | "url" | "protocol" | "openapi" | "headers" | "clientCertificate"
  > & { auth: AccountAuth };
  secrets: [name: string, value: Sealed][];
  /** That of the tenant's keys when a link was issued. Revoking them ends the link. */
  epoch?: number;
}

export interface RegistrationRequest {
  server: ServerMetadata;
  redirectUri: string;
  /** A client that the server no longer knows, or true if any that is stored should be replaced. */
  replace?: string | boolean;
}

interface Registration {
  issuer: string;
  redirectUri: string;
  client: OAuthClient;
}

/**
 * What the accounts at one upstream have in common: the account that an admin connected and the links for that,
 * Postern's registration at the authorization server, and the list of the people whose accounts go with the upstream.
 */
export abstract class UpstreamObject<Env extends LocalFlag = LocalFlag> extends AccountHolder<Env> {
  readonly #links = new ExpiringEntries<ConnectTarget>(this.ctx.storage.kv, "link:");
  #registering: Promise<unknown> = Promise.resolve();

  protected abstract readonly people: People;

  /** Polls the upstream and waits for what that publishes. Gives why the upstream is down, if it is. */
  abstract poll(tenant: string, upstream: string): Promise<string | undefined>;

  protected override async accountsChanged(): Promise<void> {}

  /** A link carries its own settings, since no snapshot has an upstream that was never polled. */
  async issueLink(target: ConnectTarget): Promise<{ secret: string; expiresAt: number }> {
    const secret = generateKey();
    return { secret, expiresAt: this.#links.add(await hashOf(secret), target) };
  }

  async readLink(secret: string): Promise<ConnectTarget | undefined> {
    return this.#links.get(await hashOf(secret));
  }

  /** Tells whether the link was still unused. */
  async useLink(secret: string): Promise<boolean> {
    return this.#links.delete(await hashOf(secret));
  }

  /** Postern's client at this server. It registers once, however many people ask. */
  registeredClient(key: AccountKey, request: RegistrationRequest): Promise<Result<OAuthClient>> {
    const result = this.#registering.then(() =>
      toResult(() => this.#register(key, request).catch(notConnected)),
    );
    this.#registering = result.catch(() => {});
    return result;
  }

  /** A configured client's secret is for the first server that it met, until an admin has `confirmed` another. */
  checkIssuer(clientId: string, issuer: string, confirmed: boolean): Promise<Result<void>> {
    return toResult(async () => {
      const { kv } = this.ctx.storage;
      const known = kv.get<{ clientId: string; issuer: string }>(CONFIGURED);
      if (known?.clientId === clientId && known.issuer !== issuer && !confirmed) {
        const message =
          "The upstream now names another authorization server than auth.clientId was used with. An admin has to set another client, or name that server in auth.issuer.";
        notConnected(new OAuthClientError(message));
      }
      kv.put(CONFIGURED, { clientId, issuer });
    });
  }

  /** Notes a person, by the name of their object, before they connect an account. */
  addHolder(name: string): void {
    this.ctx.storage.kv.put(HOLDER + name, Date.now());
  }

  /**
   * Erases some of the accounts that were connected until the upstream was removed. Call it again with the cursor
   * that it gives, until there is none.
   */
  async erase(
    key: AccountKey,
    upstream: string,
    until: number,
    cursor?: string,
  ): Promise<string | undefined> {
    const { kv } = this.ctx.storage;
    if (cursor === undefined) {
      this.#links.clear();
      kv.delete(REGISTRATION);
      kv.delete(CONFIGURED);
      await this.disconnect(key, upstream, until);
    }
    const holders = [...kv.list({ prefix: HOLDER, startAfter: cursor, limit: ERASED_AT_A_TIME })].map(
      ([name]) => name,
    );
    await forEachConcurrently(holders, CONNECTIONS, async (holder) => {
      await this.people.getByName(holder.slice(HOLDER.length)).disconnect(key, upstream, until);
      if ((kv.get<number>(holder) ?? 0) <= until) kv.delete(holder);
    });
    return holders.at(ERASED_AT_A_TIME - 1);
  }

  async #register(
    { key, tenant }: AccountKey,
    { server, redirectUri, replace }: RegistrationRequest,
  ): Promise<OAuthClient> {
    const { kv } = this.ctx.storage;
    const sealed = kv.get<Sealed>(REGISTRATION);
    const known: Registration | undefined =
      sealed && JSON.parse(await unseal(key, tenant, REGISTRATION, sealed));
    if (known?.issuer === server.issuer && known.redirectUri === redirectUri) {
      const { id, expiresAt = Infinity } = known.client;
      if (replace !== true && replace !== id && Date.now() < expiresAt) return known.client;
    }
    const client = await register(server, redirectUri, this.env.POSTERN_LOCAL === "true");
    const registration: Registration = { issuer: server.issuer, redirectUri, client };
    kv.put(REGISTRATION, await seal(key, tenant, REGISTRATION, JSON.stringify(registration)));
    return client;
  }
}
