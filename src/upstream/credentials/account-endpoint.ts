import type { TokenRequest } from "../../contracts/accounts.ts";
import { UpstreamError } from "../errors.ts";
import type { UpstreamEndpoint } from "../http.ts";
import type { AccountAuth } from "./account-auth.ts";
import {
  type AccountAddress,
  AccountNeeded,
  type AccountToken,
  askForToken,
  cachedToken,
  sharedToken,
} from "./account-tokens.ts";
import type { Fetch } from "./credential.ts";
import { mask, unmasked } from "./mask.ts";

export interface AccountUse {
  url: string;
  auth: AccountAuth;
  address: AccountAddress;
  isPoll: boolean;
  /** The `fetch` for requests that carry this token. */
  reach(token?: string): Fetch;
  /** Awaited before a refused request is sent again. It throws to hold it back. */
  beforeResend?(): void | Promise<void>;
}

export function accountHeaders(auth: AccountAuth, token: string): Record<string, string> {
  const name = auth.type === "personal-key" ? auth.name : undefined;
  return name === undefined ? { authorization: `Bearer ${token}` } : { [name.toLowerCase()]: token };
}

/**
 * An endpoint that sends an account's token. An HTTP request that the upstream refuses for its token has not run,
 * so it is sent once more if there is another. Both this and its `fetch` throw `AccountNeeded`.
 */
export async function accountEndpoint(use: AccountUse): Promise<UpstreamEndpoint> {
  const { url, auth, address, isPoll, reach } = use;
  // A poll may be the one that follows a new connection, so it takes nothing from the cache.
  const obtain = isPoll ? askForToken : sharedToken;
  let first: AccountToken;
  try {
    first = (isPoll ? undefined : cachedToken(address)) ?? (await obtain(address));
  } catch (error) {
    // Many servers list their tools to anyone.
    if (isPoll && error instanceof AccountNeeded) return { url, headers: {}, fetch: reach(), mask: unmasked };
    throw error;
  }

  const sent = [first.token];
  let token = first.token;

  function attempt(to: string, init: RequestInit, value: string): Promise<Response> {
    if (value === first.token) return reach(value)(to, init);
    const headers = { ...Object.fromEntries(new Headers(init.headers)), ...accountHeaders(auth, value) };
    return reach(value)(to, { ...init, headers });
  }

  async function fetch(to: string, init: RequestInit): Promise<Response> {
    const used = token;
    const response = await attempt(to, init, used);
    if (response.status !== 401 && response.status !== 403) return response;
    const refused = await refusalOf(response, used, auth);
    if (refused === undefined) return response;

    const renewed = (await obtain(address, refused)).token;
    token = renewed;
    sent.push(renewed);
    await holdBack(use);
    const second = await attempt(to, init, renewed);
    const again = await refusalOf(second, renewed, auth);
    if (again === undefined) return second;
    // The object has to hear of missing scopes, so that connecting again asks for them.
    if (again.scopes) await obtain(address, again);
    throw new AccountNeeded(again.scopes ? "scopes" : "refused", address);
  }

  const headers = accountHeaders(auth, first.token);
  return { url, headers, fetch, mask: (text) => sent.reduce(mask, text), account: first.account };
}

/** What the response holds against the token, if anything. Its body is then dropped, since it may quote the token. */
async function refusalOf(
  response: Response,
  token: string,
  auth: AccountAuth,
): Promise<TokenRequest["refused"]> {
  let scopes: string[] | undefined;
  if (response.status !== 401) {
    if (response.status !== 403 || auth.type !== "oauth") return undefined;
    const challenge = await (await import("../oauth/challenge.ts")).challengeOf(response);
    if (challenge.error !== "insufficient_scope") return undefined;
    scopes = challenge.scopes;
  }
  await response.body?.cancel();
  return { token, scopes };
}

async function holdBack({ beforeResend }: AccountUse): Promise<void> {
  try {
    await beforeResend?.();
  } catch (cause) {
    const message =
      "the call was not sent again, since its caller's access changed while the token was refreshed";
    throw new UpstreamError("cancelled", message, { status: 401, cause });
  }
}
