import { PosternError } from "../../platform/errors.ts";
import type { Call } from "../../protocol/era.ts";
import { connectionError } from "../../upstream/errors.ts";
import { type Access, reauthorize } from "../admission/authorize.ts";
import type { Target } from "../admission/view/index.ts";
import type { Channel } from "./channel.ts";
import type { CallPolicies } from "./policies/index.ts";
import { targetOf } from "./targets.ts";

/** A call on its way through `invoke`, once its target is known. */
export interface Invocation {
  access: Access;
  call: Call;
  channel: Channel;
  target: Target;
  /** Those that apply to it, if any do. */
  policies: CallPolicies | undefined;
  /** How far `send` has come, for a call that gives its approval back if it was never made. */
  delivery?: { begun: boolean; answered: boolean };
  /** The `outage` of the upstream's answer, if it had one. */
  outage?: Error;
}

/** While a call waited, a publication changed what it was judged by. It has not been sent. */
export class Superseded extends PosternError {
  readonly code = "superseded";
  readonly access: Access;

  constructor(access: Access) {
    super("The server's configuration kept changing while the call waited, so it was not sent");
    this.access = access;
  }
}

/**
 * Throws unless the call may go upstream now: its client still waits, its caller is still authorized, and
 * the current revision would treat it as the one that judged it did. Await it after every wait.
 */
export function confirm(invocation: Invocation): void | Promise<void> {
  const current = reauthorize(invocation.access);
  if (current instanceof Promise) return current.then((access) => confirmWith(access, invocation));
  confirmWith(current, invocation);
}

function confirmWith(current: Access, { access, call, channel }: Invocation): void {
  if (channel.isCancelled) throw connectionError(undefined, channel.signal);
  if (current.view !== access.view && termsOf(current, call) !== termsOf(access, call)) {
    throw new Superseded(current);
  }
}

/** All of a revision that decides whether a call is made, and where and how. */
function termsOf({ identity, view }: Access, call: Call): string {
  const target = targetOf(view, call);
  const { policies, secrets } = view.server;
  return JSON.stringify([
    identity.caller,
    policies,
    secrets,
    target?.upstream,
    target?.original,
    target?.object?.hash,
  ]);
}
