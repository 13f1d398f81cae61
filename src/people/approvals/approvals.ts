import { principalsOf } from "../../contracts/access.ts";
import type { Caller } from "../../contracts/snapshot.ts";
import { objectName } from "../../keys/object-name.ts";
import { seal, unseal } from "../../keys/seal.ts";
import type { Signer } from "../../keys/signed.ts";
import { peopleKey } from "../../keys/tenant-keys.ts";
import { canonicalJson, parseJson } from "../../protocol/json.ts";
import type { ApprovalState, Listing, StoredRequest } from "./ledger.ts";
import { type Receiver, sealNotice } from "./notice.ts";
import type { ApprovalsObject } from "./object.ts";
import { spelledOut } from "./spelled-out.ts";

export type ApprovalObjects = DurableObjectNamespace<ApprovalsObject>;

/** What approvers are shown of a call. */
export interface HeldCall {
  subject: string;
  /** The Postern token behind the call, which may not also decide it. */
  tokenId?: string;
  /** The name that the client gives itself. */
  client?: string;
  server: string;
  method: string;
  upstream: string;
  name: string;
  /** JSON text, so that no digit is lost. */
  arguments: string;
}

/** What one policy asks for. */
export interface Terms {
  by: string[];
  expiresSeconds: number;
  notify?: Receiver;
}

export interface Decision {
  approve: boolean;
  message?: string;
  /** `operator` or `sub:SUBJECT`. */
  actor: string;
  tokenId?: string;
}

export interface Approval extends HeldCall {
  id: string;
  position: number;
  state: ApprovalState;
  by: string[];
  /** Milliseconds since the epoch. */
  createdAt: number;
  expiresAt: number;
  decision?: Decision & { at: number };
}

export function approvalUrl(origin: string, tenant: string, id: string): string {
  return `${origin}/t/${tenant}/approvals/${id}`;
}

export function shownArguments(call: HeldCall): string {
  return spelledOut(JSON.stringify(parseJson(call.arguments), null, 2));
}

/** Why someone may not decide a call because it is their own. It holds for admins too. */
export function ownCallProblem(approval: Approval, actor: string, tokenId?: string): string | undefined {
  if (actor !== `sub:${approval.subject}`) return undefined;
  if (!approval.by.includes("caller")) return "This is your own call, so someone else has to decide it.";
  return tokenId !== undefined && tokenId === approval.tokenId
    ? "The token that made this call cannot also decide it. Sign in with another one, which your agent does not have."
    : undefined;
}

/** A tenant's requests for approval. They are sealed and opened here, so their object never has the key. */
export class Approvals {
  readonly #object: DurableObjectStub<ApprovalsObject>;
  readonly #signer: Signer;
  readonly #key: string;

  static async of(objects: ApprovalObjects, signer: Signer): Promise<Approvals> {
    const key = await peopleKey(signer.keyring, signer.tenant, signer.keys);
    return new Approvals(objects.getByName(await objectName(key, "approvals")), signer, key);
  }

  private constructor(object: DurableObjectStub<ApprovalsObject>, signer: Signer, key: string) {
    this.#object = object;
    this.#signer = signer;
    this.#key = key;
  }

  /**
   * Uses up the call's approvals, one for each of `terms`, or else asks for those that are missing. `definition`
   * stands for what the call's name means now, so that an approval does not outlive a change to that.
   */
  async claim(
    call: HeldCall,
    terms: Terms[],
    { origin, definition, round }: { origin: string; definition: unknown; round?: string },
  ): Promise<{ granted: boolean; approvals: Approval[] } | { full: "caller" | "tenant" }> {
    const { keyring, tenant } = this.#signer;
    const { subject, server, method, upstream, name } = call;
    const same = [subject, server, method, upstream, name, definition, parseJson(call.arguments)];
    const wanted = terms.map(async ({ by, expiresSeconds, notify }) => {
      const id = crypto.randomUUID();
      const expiresAt = Date.now() + expiresSeconds * 1000;
      const url = approvalUrl(origin, tenant, id);
      const facts = {
        id,
        url,
        subject,
        server,
        upstream,
        name,
        expiresAt: new Date(expiresAt).toISOString(),
      };
      return {
        id,
        fingerprint: await objectName(this.#key, canonicalJson([by, same])),
        caller: await objectName(this.#key, subject),
        approvers: JSON.stringify(by),
        expiresAt,
        call: await seal(this.#key, tenant, `call:${id}`, JSON.stringify(call)),
        notice: notify && (await sealNotice(keyring, tenant, notify, facts)),
      };
    });
    const claim = await this.#object.claim(tenant, await Promise.all(wanted), round);
    if ("full" in claim) return { full: claim.full };
    return { granted: claim.granted, approvals: await this.#openAll(claim.requests) };
  }

  /** Lets used approvals serve once more: for the call that brings `round` or, without one, as if unused. */
  async restore(ids: string[], round?: string): Promise<void> {
    await this.#object.restore(ids, round);
  }

  /** Tells whether the request was still pending. The caller has checked that the actor may decide it. */
  async decide(id: string, decision: Decision): Promise<boolean> {
    const { tenant } = this.#signer;
    const { approve, actor, tokenId } = decision;
    const at = Date.now();
    const sealed = await seal(this.#key, tenant, `decision:${id}`, JSON.stringify({ ...decision, at }));
    const record = { id: crypto.randomUUID(), approval: id, approve, actor, tokenId, at };
    return this.#object.decide(tenant, record, sealed);
  }

  async find(id: string): Promise<Approval | undefined> {
    const request = await this.#object.find(id);
    return request && this.#open(request);
  }

  async list(listing: Listing): Promise<Approval[]> {
    return this.#openAll(await this.#object.list(listing));
  }

  /** The pending requests that someone made, or is named in. */
  async pendingFor(caller: Caller, limit: number): Promise<Approval[]> {
    const own = await objectName(this.#key, caller.subject);
    return this.#openAll(await this.#object.pendingFor(own, principalsOf(caller), limit));
  }

  async erase(): Promise<void> {
    await this.#object.erase();
  }

  #openAll(requests: StoredRequest[]): Promise<Approval[]> {
    return Promise.all(requests.map((request) => this.#open(request)));
  }

  async #open(request: StoredRequest): Promise<Approval> {
    const { id, position, state, createdAt, expiresAt, approvers, call, decision } = request;
    const { tenant } = this.#signer;
    const held: HeldCall = JSON.parse(await unseal(this.#key, tenant, `call:${id}`, call));
    const decided = decision
      ? JSON.parse(await unseal(this.#key, tenant, `decision:${id}`, decision))
      : undefined;
    return {
      ...held,
      id,
      position,
      state,
      createdAt,
      expiresAt,
      by: JSON.parse(approvers),
      decision: decided,
    };
  }
}
