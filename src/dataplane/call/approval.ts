import type { TenantValue } from "../../contracts/snapshot.ts";
import type { Signer } from "../../keys/signed.ts";
import { type Approval, Approvals, approvalUrl, type HeldCall } from "../../people/approvals/approvals.ts";
import { APPROVAL_LIMITS } from "../../people/approvals/ledger.ts";
import { personOf } from "../../people/person/address.ts";
import { utf8Length } from "../../platform/byte-string.ts";
import { isInputRequired } from "../../protocol/bridge/input.ts";
import type { JsonObject } from "../../protocol/json.ts";
import { Refusal } from "../../protocol/jsonrpc.ts";
import { AccountNeeded } from "../../upstream/credentials/index.ts";
import { ArgumentError } from "../../upstream/errors.ts";
import { type Invocation, Superseded } from "./invocation.ts";
import { denied, type Ended } from "./outcomes.ts";
import type { CallPolicies } from "./policies/index.ts";
import { roundOf, withRound } from "./request-state.ts";

/* The last check of a call that an `approve` policy holds: it goes on only by using up a person's approval. */

const LONGEST_CLIENT_NAME = 200;

/** What a transport throws in place of making a call. */
const NOT_MADE = [Superseded, ArgumentError, AccountNeeded];

const REFUSALS = {
  completion: "This needs a person's approval, so it has no completions.",
  decider:
    "This call was not run. It was approved with the token that makes it, so it needs approving again.",
  size: `This call was not run. It needs a person's approval, and its arguments are over the limit of ${APPROVAL_LIMITS.argumentBytes / 1024} KiB for that.`,
  caller: `This call was not run. It needs a person's approval, and you are at the limit of ${APPROVAL_LIMITS.pendingPerCaller} calls that wait for one. Try again when some are decided.`,
  tenant: `This call was not run. It needs a person's approval, and this tenant is at the limit of ${APPROVAL_LIMITS.pendingPerTenant} calls that wait for one. Tell an admin.`,
};

/** `params` are as the upstream will get them, and `proceed` sends them. */
export async function withApproval(
  invocation: Invocation,
  policies: CallPolicies,
  params: JsonObject,
  proceed: (invocation: Invocation) => Promise<Ended>,
): Promise<Ended> {
  const { access, call, target } = invocation;
  const { env, revision, endpoint } = access;
  const refuse = (message: string): Ended => denied(access, call, { message });
  if (call.method === "completion/complete") return refuse(REFUSALS.completion);
  const args = JSON.stringify(params.arguments ?? {});
  const most = APPROVAL_LIMITS.argumentBytes;
  if (args.length > most || utf8Length(args) > most) return refuse(REFUSALS.size);

  const { keys } = await revision.value<TenantValue>(revision.manifest.tenant);
  const signer = { keyring: env.POSTERN_KEYRING, tenant: revision.tenant, keys };
  const store = await Approvals.of(env.APPROVALS, signer);
  const terms = policies.holds.map(async ({ rule: { notify, ...rule } }) => ({
    ...rule,
    notify: notify && { url: notify.url, secret: await policies.secret(notify.secret) },
  }));
  const round = await roundOf(call.params);
  const claim = await store.claim(await describe(invocation, signer, args), await Promise.all(terms), {
    origin: endpoint.origin,
    definition: [target.upstream.url, target.object?.hash],
    round,
  });
  if ("full" in claim) return refuse(REFUSALS[claim.full]);

  const { granted, approvals } = claim;
  const denial = approvals.find(({ state }) => state === "denied");
  for (const { id, by } of approvals)
    policies.noteApproval(by, denial ? "denied" : granted ? "approved" : "held", id);
  if (denial) return refuse(denialText(denial));
  if (!granted) return { ...refuse(waitingText(invocation, approvals)), outcome: "held" };
  // Or an agent could approve what another token of its subject asked for, and then make that call itself.
  const { tokenId } = access.identity;
  if (tokenId !== undefined && approvals.some(({ decision }) => decision?.tokenId === tokenId)) {
    return refuse(REFUSALS.decider);
  }

  const ids = approvals.map(({ id }) => id);
  const delivery = { begun: false, answered: false };
  let ended: Ended;
  try {
    ended = await proceed({ ...invocation, delivery });
  } catch (error) {
    // A call that may have reached its upstream has had its one try.
    const notMade = !delivery.begun || (!delivery.answered && NOT_MADE.some((kind) => error instanceof kind));
    if (notMade)
      await store.restore(ids, approvals.some(({ state }) => state === "used") ? round : undefined);
    throw error;
  }

  const { answer } = ended;
  if (answer instanceof Refusal || !("result" in answer) || !isInputRequired(answer)) return ended;
  const asking = withRound(answer);
  await store.restore(ids, await roundOf(asking.result));
  return { ...ended, answer: asking };
}

async function describe(invocation: Invocation, signer: Signer, args: string): Promise<HeldCall> {
  const { access, call, target } = invocation;
  return {
    subject: access.identity.caller.subject,
    tokenId: access.identity.tokenId,
    client: (await clientName(invocation, signer))?.slice(0, LONGEST_CLIENT_NAME),
    server: access.view.server.name,
    method: call.method,
    upstream: target.upstream.name,
    name: target.original,
    arguments: args,
  };
}

/** Outside a session, a 2025 client's request does not name it. Its sign-in may. */
async function clientName({ access, call }: Invocation, signer: Signer): Promise<string | undefined> {
  const name = call.client.info?.name;
  if (typeof name === "string") return name;
  const { caller, signIn } = access.identity;
  const person = signIn === undefined ? undefined : await personOf(access.env.PEOPLE, signer, caller.subject);
  const signIns = (await person?.object.summary())?.signIns;
  return (
    signIns?.find(({ id }) => id === signIn)?.client?.name ?? access.headers.get("user-agent") ?? undefined
  );
}

function waitingText({ access: { endpoint } }: Invocation, approvals: Approval[]): string {
  const links = approvals
    .filter(({ state }) => state === "pending")
    .map(({ id }) => approvalUrl(endpoint.origin, endpoint.tenant, id));
  return (
    `This call has not run. It is waiting for a person's approval at ${links.join(" and ")} ` +
    "- give that to the user, since only a person can decide, in a browser. Once it is approved, " +
    "repeat the call with exactly the same arguments. Do not change them or try another way around this."
  );
}

function denialText({ decision }: Approval): string {
  const message = decision?.message ? ` Their message: ${decision.message}` : "";
  return `This call was not run: an approver denied it. Tell the user, and do not repeat it.${message}`;
}
