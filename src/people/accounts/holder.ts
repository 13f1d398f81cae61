import { DurableObject } from "cloudflare:workers";
import type { AccountKey, TokenAnswer, TokenRequest } from "../../contracts/accounts.ts";
import type { Sealed } from "../../contracts/snapshot.ts";
import { seal, unseal } from "../../keys/seal.ts";
import { logFailure } from "../../platform/log.ts";
import { uniteScopes } from "../../upstream/oauth/challenge.ts";
import { OAuthClientError } from "../../upstream/oauth/requests.ts";
import { type Authorization, redeem, refresh, revoke } from "../../upstream/oauth/tokens.ts";
import { type Result, toResult } from "../errors.ts";
import {
  type AccountName,
  type AccountSummary,
  newAccount,
  openSecrets,
  type Secrets,
  type StoredAccount,
  sealedTokens,
  summaryOf,
} from "./account.ts";
import { ExpiringEntries } from "./expiring.ts";
import { notBegunHere, notConnected } from "./failures.ts";

const PREFIX = "account:";
/** The longest that an isolate may use a token without asking again. */
const REUSE_MS = 60_000;
/** The errors with which a server says that it is not well, and nothing of the account. */
const OUTAGES = ["temporarily_unavailable", "server_error", "slow_down", "too_many_requests"];

interface Pending extends AccountName {
  authorization: Sealed;
  /** Whether its code is being redeemed. */
  taken?: boolean;
}

export interface LocalFlag {
  POSTERN_LOCAL?: string;
}

/**
 * A Durable Object that holds accounts, at most one for each upstream: a person's own, or the one that an admin
 * connected. Being in one place, a refresh token is used only once, and its successor is stored before anything else.
 */
export abstract class AccountHolder<Env extends LocalFlag> extends DurableObject<Env> {
  readonly #kv = this.ctx.storage.kv;
  readonly #local = this.env.POSTERN_LOCAL === "true";
  readonly #pending = new ExpiringEntries<Pending>(this.#kv, "authorization:");
  /** The refreshes that are under way, by account. Each gives why it failed, if it did. */
  readonly #refreshes = new Map<string, Promise<TokenAnswer | undefined>>();

  /** An account has come or gone. */
  protected abstract accountsChanged(): Promise<void>;

  accounts(): AccountSummary[] {
    return Array.from(this.#kv.list<StoredAccount>({ prefix: PREFIX }), ([, account]) => summaryOf(account));
  }

  /** The token to send. It is refreshed first if it is about to expire, or is the one that was refused. */
  async accountToken(key: AccountKey, request: TokenRequest, mayRefresh = true): Promise<TokenAnswer> {
    const { upstream, binding, refused } = request;
    const account = this.#get(upstream);
    if (account?.binding !== binding) return { need: "missing" };
    const secrets = await openSecrets(key, account);
    // Whatever came between may have used up this refresh token.
    if (this.#get(upstream)?.secrets !== account.secrets) return this.accountToken(key, request, mayRefresh);

    const token = secrets.tokens.accessToken;
    const isRefused = mayRefresh && refused?.token === token;
    if (isRefused && refused.scopes) return this.#needScopes(account, refused.scopes);
    const reuseMs = Math.min(REUSE_MS, account.refreshAt - Date.now());
    const current = { token, account: account.id, reuseMs };
    if (!mayRefresh || (!isRefused && reuseMs > 0)) return current;

    const failed = await this.#refreshOnce(key, request, account, secrets);
    if (failed === undefined) return this.accountToken(key, request, false);
    const stillWorks = !isRefused && Date.now() < account.expiresAt && this.#get(upstream)?.id === account.id;
    return stillWorks ? current : failed;
  }

  /** Keeps an authorization request under `id`, which only the browser that began it can work out. */
  async beginAuthorization(
    key: AccountKey,
    id: string,
    name: AccountName,
    request: Authorization,
  ): Promise<void> {
    const authorization = await seal(key.key, key.tenant, `authorization:${id}`, JSON.stringify(request));
    this.#pending.add(id, { ...name, authorization });
  }

  /** Redeems the code in the query of a callback, once, and keeps the account. */
  finishAuthorization(key: AccountKey, id: string, upstream: string, query: string): Promise<Result<void>> {
    return toResult(async () => {
      const pending = this.#pending.get(id);
      if (pending?.upstream !== upstream || pending.taken) throw notBegunHere();
      this.#pending.update(id, { taken: true });

      const text = await unseal(key.key, key.tenant, `authorization:${id}`, pending.authorization);
      const authorization: Authorization = JSON.parse(text);
      const { server, client, resource, scopes } = authorization;
      const tokens = await redeem(authorization, new URLSearchParams(query), this.#local).catch(notConnected);
      const account = await newAccount(
        key,
        pending,
        { tokens, parties: { server, client, resource } },
        scopes,
      );
      // An erasure while the server was asked has taken the request with it.
      if (!this.#pending.delete(id)) throw notBegunHere();
      await this.#connect(account);
    });
  }

  async saveKey(key: AccountKey, name: AccountName, value: string): Promise<void> {
    await this.#connect(await newAccount(key, name, { tokens: { accessToken: value } }, []));
  }

  /**
   * Erases an account, unless it was connected after `until`, and has its server revoke the tokens. Gives undefined
   * if there was none.
   */
  async disconnect(
    key: AccountKey,
    upstream: string,
    until = Infinity,
  ): Promise<{ revoked: boolean } | undefined> {
    // Otherwise a late callback would store an account that nothing erases.
    this.#pending.clear((pending, addedAt) => pending.upstream === upstream && addedAt <= until);
    const account = this.#get(upstream);
    if (account === undefined || account.connectedAt > until) return undefined;
    this.#kv.delete(PREFIX + upstream);
    await this.accountsChanged();
    const { parties, tokens } = await openSecrets(key, account);
    return { revoked: parties !== undefined && (await revoke(parties, tokens, this.#local)) };
  }

  /** Has the servers revoke every account, and deletes all that the object stores. */
  async eraseAll(key: AccountKey): Promise<void> {
    await Promise.all(this.accounts().map(({ upstream }) => this.disconnect(key, upstream)));
    await this.ctx.storage.deleteAll();
  }

  #get(upstream: string): StoredAccount | undefined {
    return this.#kv.get<StoredAccount>(PREFIX + upstream);
  }

  /** The tokens that it replaces are not revoked: at many servers that would end the new ones too. */
  #connect(account: StoredAccount): Promise<void> {
    this.#kv.put(PREFIX + account.upstream, account);
    return this.accountsChanged();
  }

  /** Does nothing, and gives false, if the account has meanwhile been disconnected or replaced. */
  #update({ upstream, id }: StoredAccount, changes: Partial<StoredAccount>): boolean {
    const account = this.#get(upstream);
    if (account?.id === id) this.#kv.put(PREFIX + upstream, { ...account, ...changes });
    return account?.id === id;
  }

  #needScopes(account: StoredAccount, scopes: string[]): TokenAnswer {
    const missing = scopes.filter((scope) => !account.grantedScopes.includes(scope));
    if (scopes.length > 0 && missing.length === 0) {
      return {
        failure: "the upstream refused the account, though it has the scopes that the upstream asks for",
      };
    }
    this.#update(account, {
      missingScopes: uniteScopes(missing, this.#get(account.upstream)?.missingScopes),
    });
    return { need: "scopes" };
  }

  /** Requests share one refresh, since many servers end a grant whose refresh token is used twice. */
  #refreshOnce(
    key: AccountKey,
    { clientSecret }: TokenRequest,
    account: StoredAccount,
    secrets: Secrets,
  ): Promise<TokenAnswer | undefined> {
    const running =
      this.#refreshes.get(account.id) ??
      this.#refresh(key, account, secrets, clientSecret).finally(() => this.#refreshes.delete(account.id));
    this.#refreshes.set(account.id, running);
    return running;
  }

  async #refresh(
    key: AccountKey,
    account: StoredAccount,
    { parties: before, tokens: { refreshToken } }: Secrets,
    clientSecret?: string,
  ): Promise<TokenAnswer | undefined> {
    if (before === undefined || refreshToken === undefined) return { need: "refused" };
    const parties = { ...before, client: { ...before.client, secret: clientSecret ?? before.client.secret } };
    try {
      const fresh = await refresh(parties, refreshToken, this.#local);
      const tokens = { ...fresh, refreshToken: fresh.refreshToken ?? refreshToken };
      const changes = await sealedTokens(key, account.upstream, { parties, tokens });
      const isKept = this.#update(account, { ...changes, refusal: undefined });
      if (!isKept && !this.#get(account.upstream)) await revoke(parties, tokens, this.#local);
      return undefined;
    } catch (error) {
      if (!(error instanceof OAuthClientError)) throw error;
      return this.#refreshFailed(key, account, error);
    }
  }

  /** Only `invalid_grant` disconnects an account. */
  async #refreshFailed(
    { tenant }: AccountKey,
    account: StoredAccount,
    { message, refusal }: OAuthClientError,
  ): Promise<TokenAnswer> {
    const { upstream, id } = account;
    logFailure("account.refresh_failed", { tenant, upstream, reason: message });
    if (refusal === undefined || OUTAGES.includes(refusal)) {
      return {
        failure: `the account is still connected, but its token could not be refreshed. ${message} Try again shortly.`,
      };
    }
    if (refusal !== "invalid_grant") this.#update(account, { refusal });
    else if (this.#get(upstream)?.id === id) {
      this.#kv.delete(PREFIX + upstream);
      await this.accountsChanged();
    }
    return { need: "refused" };
  }
}
