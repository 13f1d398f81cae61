import type { PolicyEffect } from "../contracts/call-record.ts";
import type { Span } from "../platform/span.ts";
import type { Step } from "./steps.ts";

/** The spans of one call's policies: one for each that runs before the upstream, and one for each that runs after. */
export class PolicySpans {
  readonly #parent: Span;
  /** The latest of each policy, by its index. */
  readonly #spans = new Map<number, Span>();

  constructor(parent: Span) {
    this.#parent = parent;
  }

  begin({ index, use }: Step, phase: "before" | "after"): void {
    const attributes = {
      "postern.policy.use": use,
      "postern.policy.index": index,
      "postern.policy.phase": phase,
    };
    this.#spans.set(index, this.#parent.child(`policy ${use}`, "internal", attributes));
  }

  /** The effect's reason is left out, since it may quote the call. A denial is the policy's job, and no error. */
  note(index: number, effect: PolicyEffect["effect"], enforced: boolean): void {
    this.#spans.get(index)?.set({
      "postern.policy.effect": effect,
      "postern.policy.enforced": enforced,
      "error.type": effect === "failed" ? "policy_failed" : undefined,
    });
  }

  end({ index }: Step): void {
    this.#spans.get(index)?.end();
  }
}
