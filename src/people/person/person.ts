import { nextHour } from "../../contracts/scheduler.ts";
import type { Sealed } from "../../contracts/snapshot.ts";
import { seal, unseal } from "../../keys/seal.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import { AccountHolder, type LocalFlag } from "../accounts/holder.ts";
import { Failure, type Result, toResult } from "../errors.ts";
import { askAgain, type Provider, type ProviderSession } from "../sign-in/provider.ts";
import { ended, endsAt, type SignIn, SignIns, type StoredSignIn } from "./sign-ins.ts";

const CODE_MS = 120_000;
/** Lets the steps of one sign-in share a write. */
const INDEX_DELAY_MS = 100;
const INDEX_RETRY_MS = { least: 1000, most: 600_000 };

/** Whose object it is, and the key of its secrets. The object never stores that key. */
export interface Owner {
  tenant: string;
  subject: string;
  key: string;
}

/** What a client shows, besides the code, to prove that it began the sign-in. */
export interface CodeProof {
  use: SignIn["use"];
  client: string;
  challenge: string;
  redirectUri?: string;
}

interface Profile {
  tenant: string;
  subject: string;
  displayName?: string;
  teams: string[];
  roles: string[];
  /** Milliseconds since the epoch. */
  seenAt: number;
}

/** What admins and the person may see. It holds no secret. */
export interface PersonSummary extends Profile {
  signIns: Pick<SignIn, "id" | "use" | "client" | "servers" | "startedAt" | "expiresAt">[];
  /** The upstreams at which they have connected an account. */
  accounts: { upstream: string }[];
}

/**
 * All that Postern keeps for one person of one tenant. Being in one place, a code or a refresh token can be
 * used up exactly once. Postgres has only a copy of the summary, which the alarm writes.
 */
export abstract class PersonObject<Env extends LocalFlag = LocalFlag> extends AccountHolder<Env> {
  readonly #signIns = new SignIns(this.ctx.storage.kv);
  /** The questions to the provider that are under way, by sign-in. */
  readonly #checks = new Map<string, Promise<void>>();

  /** Writes the person's row of the index, or deletes it if there is no summary. */
  protected abstract index(tenant: string, subject: string, summary?: PersonSummary): Promise<void>;

  /** Keeps a new sign-in. One with a `challenge` waits for its code to be redeemed. */
  async start(owner: Owner, signIn: SignIn, session?: ProviderSession): Promise<void> {
    const now = Date.now();
    this.#signIns.add({
      ...signIn,
      generation: 0,
      rotatedAt: now,
      checkedAt: now,
      codeExpiresAt: signIn.challenge === undefined ? undefined : now + CODE_MS,
      providerSession: session && (await sealSession(owner, signIn.id, session)),
    });
    await this.#seen(owner, signIn);
  }

  /** Uses up a sign-in's code. A wrong proof leaves it alone, so a stranger who saw the code can spoil nothing. */
  redeem(id: string, proof: CodeProof): Promise<Result<StoredSignIn>> {
    return this.#watching(async () => {
      const { use, client, challenge } = this.#signIns.get(id);
      const refuse = (message: string): Failure => new Failure("invalid_grant", message);
      if (use !== proof.use || client?.id !== proof.client) throw refuse("The code is for another client.");
      if (challenge !== proof.challenge) throw refuse("The code_verifier does not match the code_challenge.");
      if (proof.redirectUri !== undefined && proof.redirectUri !== client.redirectUri) {
        throw refuse("The redirect_uri is not the one that the code was sent to.");
      }
      return this.#signIns.redeem(id);
    });
  }

  /** Uses up a refresh token, once the provider has vouched for the person again. */
  refresh(owner: Owner, id: string, generation: number, provider?: Provider): Promise<Result<StoredSignIn>> {
    return this.#watching(async () => {
      if (this.#signIns.get(id).generation === generation) await this.#check(owner, id, provider);
      return this.#signIns.rotate(id, generation);
    });
  }

  /** A sign-in that has not ended. The provider is asked again if its last word is older than `maxAgeMs`. */
  visit(owner: Owner, id: string, maxAgeMs: number, provider?: Provider): Promise<Result<StoredSignIn>> {
    return this.#watching(async () => {
      if (this.#signIns.get(id).checkedAt + maxAgeMs < Date.now()) await this.#check(owner, id, provider);
      return this.#signIns.get(id);
    });
  }

  /** Ends one sign-in, and tells whether there was one. */
  async end(id: string): Promise<boolean> {
    const existed = this.#signIns.end(id);
    if (existed) await this.#changed();
    return existed;
  }

  async endAll(): Promise<void> {
    for (const { id } of this.#signIns.list()) await this.end(id);
  }

  /** Undefined for someone who has never signed in, or was erased. */
  summary(): PersonSummary | undefined {
    const profile = this.ctx.storage.kv.get<Profile>("profile");
    if (profile === undefined) return undefined;
    const signIns = this.#signIns
      .list()
      .filter(({ codeExpiresAt }) => codeExpiresAt === undefined)
      .map(({ id, use, client, servers, startedAt, expiresAt }) => ({
        id,
        use,
        client,
        servers,
        startedAt,
        expiresAt,
      }));
    return { ...profile, signIns, accounts: this.accounts().map(({ upstream }) => ({ upstream })) };
  }

  /** Deletes everything, the row of the index included. It throws if that row could not be deleted. */
  async erase(owner: Owner): Promise<void> {
    const { tenant, subject } = owner;
    await this.eraseAll(owner);
    await this.index(tenant, subject, this.summary());
  }

  /** Drops the sign-ins that have expired, and brings the index up to date. */
  override async alarm(): Promise<void> {
    const { storage } = this.ctx;
    const summary = this.summary();
    if (summary === undefined) return;
    const { tenant, subject } = summary;
    let next: number;
    try {
      await this.index(tenant, subject, summary);
      // An erasure may have overtaken that write.
      if (this.summary() === undefined) return await this.index(tenant, subject);
      storage.kv.delete("failures");
      next = nextHour(Math.min(...this.#signIns.list().map(endsAt)));
    } catch (error) {
      logFailure("people.index_failed", { tenant, error: messageOf(error) });
      const failures = storage.kv.get<number>("failures") ?? 0;
      storage.kv.put("failures", failures + 1);
      next = Date.now() + Math.min(INDEX_RETRY_MS.least * 2 ** failures, INDEX_RETRY_MS.most);
    }
    await this.#wakeBy(next);
  }

  protected override accountsChanged(): Promise<void> {
    return this.#changed();
  }

  /** Call it after any change to the summary. */
  #changed(): Promise<void> {
    return this.#wakeBy(Date.now() + INDEX_DELAY_MS);
  }

  async #wakeBy(time: number): Promise<void> {
    const { storage } = this.ctx;
    if (time < ((await storage.getAlarm()) ?? Infinity)) await storage.setAlarm(time);
  }

  #seen({ tenant, subject }: Owner, { caller: { teams, roles }, displayName }: SignIn): Promise<void> {
    this.ctx.storage.kv.put<Profile>("profile", {
      tenant,
      subject,
      displayName,
      teams,
      roles,
      seenAt: Date.now(),
    });
    return this.#changed();
  }

  /** Has the index written only if `work` changes the summary, so that plain refreshes let Postgres sleep. */
  async #watching<Value>(work: () => Promise<Value>): Promise<Result<Value>> {
    const before = JSON.stringify(this.summary());
    const result = await toResult(work);
    if (JSON.stringify(this.summary()) !== before) await this.#changed();
    return result;
  }

  /** Requests share one question, since a provider may end a grant whose refresh token is used twice. */
  #check(owner: Owner, id: string, provider?: Provider): Promise<void> {
    const check =
      this.#checks.get(id) ?? this.#ask(owner, id, provider).finally(() => this.#checks.delete(id));
    this.#checks.set(id, check);
    return check;
  }

  async #ask(owner: Owner, id: string, provider?: Provider): Promise<void> {
    const { source, providerSession, caller } = this.#signIns.get(id);
    const keep = async (session: ProviderSession): Promise<void> => {
      this.#signIns.update(id, { providerSession: await sealSession(owner, id, session) });
    };
    try {
      if (source.issuer !== provider?.issuer.issuer) throw ended("The tenant has changed how people sign in");
      if (provider === undefined || providerSession === undefined) return;

      const session = JSON.parse(await unseal(owner.key, owner.tenant, id, providerSession));
      const vouched = await askAgain(provider, session, keep);
      if (vouched.caller.subject !== owner.subject) throw ended("The provider now gives another subject");
      const signIn = this.#signIns.update(id, { caller: vouched.caller, checkedAt: Date.now() });
      if (JSON.stringify(caller) !== JSON.stringify(vouched.caller)) await this.#seen(owner, signIn);
    } catch (error) {
      if (!(error instanceof Failure) || error.status >= 500) throw error;
      this.#signIns.end(id);
      throw ended(error.details.reason ?? error.message);
    }
  }
}

function sealSession({ key, tenant }: Owner, id: string, session: ProviderSession): Promise<Sealed> {
  return seal(key, tenant, id, JSON.stringify(session));
}
