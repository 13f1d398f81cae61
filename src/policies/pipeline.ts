import type { PolicyEffect } from "../contracts/call-record.ts";
import { messageOf } from "../platform/log.ts";
import { type Lease, OutOfMemory } from "../platform/memory.ts";
import type { Span } from "../platform/span.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import type { Answer, ApprovalRule, Call, Denial, Services, Verdict } from "./policy.ts";
import { PolicySpans } from "./spans.ts";
import type { Step } from "./steps.ts";

const CALL_STOPPED: Denial = { message: "A policy could not be evaluated, so the call was denied." };
const ANSWER_WITHHELD: Denial = {
  message: "The call was made, but a policy could not be evaluated, so its answer is withheld.",
};

export interface AuditEntry {
  policies: PolicyEffect[];
  args?: Json;
}

/** The policies that apply to one call, run in their order. */
export class Pipeline {
  readonly effects: PolicyEffect[] = [];
  /** The approvals that the call needs, once `before` has passed it. Policies with the same `by` share one. */
  readonly holds: { step: Step; rule: ApprovalRule }[] = [];
  /** The first request for approval that the call made or met. */
  approvalId: string | undefined;
  readonly #steps: Step[];
  readonly #services: Services;
  #call: Call;
  #spans: PolicySpans | undefined;

  constructor(steps: Step[], call: Call, services: Services) {
    this.#steps = steps;
    this.#call = call;
    this.#services = services;
  }

  /** From now on, each policy that runs gets a span below this one. */
  traceUnder(span: Span): void {
    this.#spans = new PolicySpans(span);
  }

  get readsAnswer(): boolean {
    return this.#steps.some(({ hooks }) => hooks.after);
  }

  get readsArguments(): boolean {
    return this.#steps.some(({ hooks }) => (hooks.before || hooks.after) && !hooks.ignoresArguments);
  }

  async before(memory?: Lease): Promise<{ deny: Denial } | { call: Call }> {
    const services = { ...this.#services, memory };
    for (const step of this.#steps) {
      const { before } = step.hooks;
      if (!before) continue;
      this.#spans?.begin(step, "before");
      const verdict = await this.#judge(step, () => before(this.#call, services), CALL_STOPPED);
      if (verdict === undefined) continue;
      if ("deny" in verdict) return verdict;
      this.#call = { ...this.#call, ...verdict.change };
    }
    return this.#findHolds() ? { call: this.#call } : { deny: CALL_STOPPED };
  }

  /** Gives false if a policy failed closed. */
  #findHolds(): boolean {
    for (const step of this.#steps) {
      if (!step.hooks.hold) continue;
      this.#spans?.begin(step, "before");
      try {
        const rule = step.hooks.hold(this.#call);
        if (rule && !step.enforced) this.#note(step, "held");
        else if (rule) this.#addHold(step, rule);
      } catch (error) {
        if (this.#noteFailure(step, error)) return false;
      } finally {
        // The span of a policy that holds the call lasts until its approval has been looked up.
        if (this.holds.at(-1)?.step !== step) this.#spans?.end(step);
      }
    }
    return true;
  }

  /** A shared approval has the shortest of its policies' times, and the first `notify` among them. */
  #addHold(step: Step, rule: ApprovalRule): void {
    const shared = this.#holdFor(rule.by);
    if (shared) {
      const expiresSeconds = Math.min(shared.rule.expiresSeconds, rule.expiresSeconds);
      shared.rule = { by: rule.by, expiresSeconds, notify: shared.rule.notify ?? rule.notify };
    } else this.holds.push({ step, rule });
  }

  #holdFor(by: string[]): { step: Step; rule: ApprovalRule } | undefined {
    return this.holds.find(({ rule }) => JSON.stringify(rule.by) === JSON.stringify(by));
  }

  /** Records what became of one of `holds`. The call is then audited, with or without an `audit` policy. */
  noteApproval(by: string[], effect: "held" | "approved" | "denied", id: string): void {
    const step = this.#holdFor(by)?.step;
    if (step) {
      this.#note(step, effect, id);
      this.#spans?.end(step);
    }
    this.approvalId ??= id;
  }

  secret(name: string): Promise<string> {
    return this.#services.secret(name);
  }

  async after(upstreamAnswer: Answer, memory?: Lease): Promise<{ deny: Denial } | Answer> {
    const services = { ...this.#services, memory };
    let answer = upstreamAnswer;
    for (const step of this.#steps) {
      const { after } = step.hooks;
      if (!after) continue;
      this.#spans?.begin(step, "after");
      const verdict = await this.#judge(step, () => after(this.#call, answer, services), ANSWER_WITHHELD);
      if (verdict === undefined) continue;
      if ("deny" in verdict) return verdict;
      answer = verdict.change;
    }
    return answer;
  }

  /** Gives the `params` to send on, or undefined if a policy failed closed and the message must not be. */
  message(params: JsonObject): JsonObject | undefined {
    return this.#rewrite("message", params);
  }

  /** The same, for the `result` or `error` with which a client answers an upstream's request. */
  response(answer: JsonObject): JsonObject | undefined {
    return this.#rewrite("response", answer);
  }

  #rewrite(hook: "message" | "response", given: JsonObject): JsonObject | undefined {
    let params = given;
    for (const step of this.#steps) {
      try {
        const changed = step.hooks[hook]?.(this.#call, params) ?? params;
        if (changed !== params) this.#note(step, "modified");
        if (step.enforced) params = changed;
      } catch (error) {
        if (this.#noteFailure(step, error)) return undefined;
      }
    }
    return params;
  }

  /** What to record, if an audit applies. Policies that the call never reached conceal it too. */
  auditEntry(): AuditEntry | undefined {
    const audits = this.#steps.flatMap(({ hooks }) => hooks.audit ?? []);
    for (const step of this.#steps) if (step.hooks.audit) this.#spans?.begin(step, "after");
    if (audits.length === 0 && this.approvalId === undefined) return undefined;
    return {
      policies: this.effects.map((effect) => ({
        ...effect,
        reason: effect.reason && String(this.#conceal(effect.reason)),
      })),
      args: audits.some((audit) => audit.arguments) ? this.#conceal(this.#call.args) : undefined,
    };
  }

  #conceal(value: Json): Json {
    try {
      return this.#steps.reduce((shown, { hooks }) => hooks.conceal?.(shown) ?? shown, value);
    } catch {
      return "[WITHHELD]";
    }
  }

  /** Applies `mode` and `onError` to what a hook decides. */
  async #judge<Change>(
    step: Step,
    hook: () => Verdict<Change> | Promise<Verdict<Change>>,
    onFailure: Denial,
  ): Promise<Verdict<Change>> {
    try {
      const verdict = await hook();
      if (verdict === undefined) return undefined;
      if ("deny" in verdict) this.#note(step, "denied", verdict.deny.message);
      else this.#note(step, "modified");
      return step.enforced ? verdict : undefined;
    } catch (error) {
      // A caller can make memory short, and must not get past a policy whose errors are ignored by that.
      if (error instanceof OutOfMemory && step.enforced) throw error;
      return this.#noteFailure(step, error) ? { deny: onFailure } : undefined;
    } finally {
      this.#spans?.end(step);
    }
  }

  /** Gives whether the failure stops the call. */
  #noteFailure(step: Step, error: unknown): boolean {
    const stops = step.enforced && step.failsClosed;
    this.#note({ ...step, enforced: stops }, "failed", messageOf(error));
    return stops;
  }

  /** Once per policy and effect, however many notifications a call streams. */
  #note({ index, use, enforced }: Step, effect: PolicyEffect["effect"], reason?: string): void {
    this.#spans?.note(index, effect, enforced);
    if (this.effects.some((noted) => noted.index === index && noted.effect === effect)) return;
    this.effects.push({ index, use, effect, enforced, reason });
  }
}
