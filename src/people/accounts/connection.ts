import type { AccountKey } from "../../contracts/accounts.ts";
import { objectName } from "../../keys/object-name.ts";
import { bindingOf, connectUrl, isAccountAuth, isPersonal } from "../../upstream/credentials/account-auth.ts";
import type { PeopleContext } from "../context.ts";
import { Failure } from "../errors.ts";
import { grantedServers, upstreamsOf } from "../portal/granted.ts";
import { type Visitor, visitorOf } from "../sign-in/visitor.ts";
import type { AccountName } from "./account.ts";
import { type UpstreamHandle, upstreamObjectOf } from "./address.ts";
import { linkIsSpent } from "./failures.ts";
import type { AccountHolder, LocalFlag } from "./holder.ts";
import { secretOfLink } from "./link.ts";
import type { ConnectTarget } from "./upstream-object.ts";

/* Whose account a request under `/connect/{upstream}` is about: the visitor's own, or the one of an admin's link. */

export interface Holder {
  object: Pick<
    DurableObjectStub<AccountHolder<LocalFlag>>,
    "accounts" | "beginAuthorization" | "finishAuthorization" | "saveKey"
  >;
  key: AccountKey;
  /** Undefined for the account that an admin connects. */
  visitor?: Visitor;
}

/** An account that is about to be connected. */
export interface Connection extends ConnectTarget {
  name: AccountName;
  /** `ORIGIN/t/TENANT/connect/UPSTREAM` */
  url: string;
  holder: Holder;
  shared: UpstreamHandle;
  /** Call it last before anything is stored. It uses up a link, or notes the person at the upstream. */
  commit(): Promise<void>;
}

export function upstreamName(c: PeopleContext): string {
  return c.req.param("upstream") ?? "";
}

export function sharedObject(c: PeopleContext): Promise<UpstreamHandle> {
  return upstreamObjectOf(c.env.upstreamAccounts, c.var.tenant.signer, upstreamName(c));
}

export function holderOf(visitor: Visitor): Holder {
  return { object: visitor.person.object, key: visitor.person.owner, visitor };
}

/** Undefined if the visitor has to sign in first. */
export async function connectionOf(c: PeopleContext): Promise<Connection | undefined> {
  const link = c.req.query("link");
  const shared = await sharedObject(c);
  if (link !== undefined) {
    const secret = await secretOfLink(shared.key, upstreamName(c), link);
    if (secret === undefined) throw linkIsSpent();
    // RPC's types turn tuples into arrays.
    const target = (await shared.object.readLink(secret)) as ConnectTarget | undefined;
    const { epoch = 0 } = c.var.tenant.settings.keys;
    if (target === undefined || (target.epoch ?? 0) < epoch) throw linkIsSpent();
    return describe(c, target, shared, shared, async () => {
      if (!(await shared.object.useLink(secret))) throw linkIsSpent();
    });
  }

  const visitor = await visitorOf(c);
  if (visitor === undefined) return undefined;
  return describe(c, await personalTarget(c, visitor), holderOf(visitor), shared, async () => {
    await shared.object.addHolder(await objectName(shared.key.key, visitor.caller.subject));
  });
}

function describe(
  c: PeopleContext,
  { upstream, secrets }: ConnectTarget,
  holder: Holder,
  shared: UpstreamHandle,
  commit: () => Promise<void>,
): Connection {
  const name = { upstream: upstream.name, binding: bindingOf(upstream.url, upstream.auth) };
  const url = connectUrl(c.var.tenant.origin, c.var.tenant.name, upstream.name);
  return { upstream, secrets, name, url, holder, shared, commit };
}

/** An upstream that the visitor was granted nothing of is to them like one that does not exist. */
async function personalTarget(c: PeopleContext, visitor: Visitor): Promise<ConnectTarget> {
  for await (const view of grantedServers(c, visitor)) {
    const upstream = upstreamsOf(view).find(({ name }) => name === upstreamName(c));
    if (upstream === undefined) continue;
    const { auth } = upstream;
    if (isAccountAuth(auth) && isPersonal(auth))
      return { upstream: { ...upstream, auth }, secrets: view.server.secrets };
    throw new Failure(
      "not_found",
      `${upstream.name} takes no account of your own, so there is nothing for you to connect.`,
    );
  }
  throw new Failure(
    "not_found",
    "You have no server with an upstream of this name. Check the address, or ask your admin.",
    { signedInAs: visitor.displayName },
  );
}
