import type { Fallback } from "../../contracts/snapshot.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import type { Heads } from "./heads.ts";

/** Anyone can cause a question, so an isolate puts one to a tenant's Publisher at most this often. */
const INTERVAL_MS = 1000;
const ANSWER_MS = 2000;
/** Requests poll, since one request's promise cannot wake another. */
const POLL_MS = 20;

interface Question {
  askedAt: number;
  isAnswered: boolean;
}

/** Asks the Publisher for a head that KV may take a minute to bring here. It never throws. */
export class CatchUp {
  /** The latest about each tenant. Only tenants with a known head are asked about, which bounds it. */
  readonly #questions = new Map<string, Question>();
  readonly #heads: Heads;
  readonly #fallback: Fallback;
  readonly #now: () => number;

  constructor(heads: Heads, fallback: Fallback, now: () => number) {
    this.#heads = heads;
    this.#fallback = fallback;
    this.#now = now;
  }

  /** Asks, unless that was done a moment ago. */
  async ifDue(tenant: string): Promise<void> {
    if (this.#heads.known(tenant) && this.#isDue(tenant)) await this.#ask(tenant);
  }

  /** Whether there is a head after this revision, going by an answer that is no older than this call. */
  async past(tenant: string, revision: number): Promise<boolean> {
    const arrivedAt = this.#now();
    const isPast = (): boolean => (this.#heads.known(tenant)?.revision ?? 0) > revision;
    while (this.#heads.known(tenant) && !isPast()) {
      const question = this.#questions.get(tenant);
      if (question && question.askedAt >= arrivedAt) {
        if (question.isAnswered || this.#now() > arrivedAt + INTERVAL_MS + ANSWER_MS) break;
      } else if (this.#isDue(tenant)) {
        await this.#ask(tenant);
        break;
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
    return isPast();
  }

  #isDue(tenant: string): boolean {
    const question = this.#questions.get(tenant);
    return !question || this.#now() >= question.askedAt + INTERVAL_MS;
  }

  async #ask(tenant: string): Promise<void> {
    const question = { askedAt: this.#now(), isAnswered: false };
    this.#questions.set(tenant, question);
    const late = Promise.withResolvers<never>();
    const timer = setTimeout(
      () => late.reject(new Error("The Publisher did not answer in time.")),
      ANSWER_MS,
    );
    try {
      const head = await Promise.race([this.#fallback.head(tenant), late.promise]);
      if (head) this.#heads.learn(tenant, head);
    } catch (error) {
      logFailure("head.unreadable", { tenant, error: messageOf(error) });
    }
    clearTimeout(timer);
    question.isAnswered = true;
  }
}
