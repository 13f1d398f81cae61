import type { Decoded } from "../../protocol/decode.ts";
import type { Outcome } from "../../protocol/jsonrpc.ts";
import { connectionError } from "../errors.ts";
import { outcomeOf } from "./response.ts";

/**
 * Pairs requests with answers that come on a session's GET stream. The specification puts an answer in the
 * response to its request, but servers that grew out of the 2024 transport give 202 there.
 */
export class Inbox {
  readonly #awaited = new Map<number, PromiseWithResolvers<Outcome>>();
  #closedBy: Error | undefined;

  /** Call it before the request is sent, since the answer may overtake the 202. */
  expect(id: number): void {
    const answer = Promise.withResolvers<Outcome>();
    // Most requests are answered in their own response, and never look here.
    answer.promise.catch(() => {});
    if (this.#closedBy) answer.reject(this.#closedBy);
    this.#awaited.set(id, answer);
  }

  async answerTo(id: number, signal?: AbortSignal): Promise<Outcome> {
    const answer = this.#awaited.get(id);
    if (!answer) throw new TypeError("The answer was not expected");
    const abort = (): void => answer.reject(connectionError(signal?.reason, signal));
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    return answer.promise.finally(() => signal?.removeEventListener("abort", abort));
  }

  forget(id: number): void {
    this.#awaited.delete(id);
  }

  /** Takes a response from the stream. One that nobody waits for is dropped. */
  take(response: Decoded): void {
    for (const [id, { resolve }] of this.#awaited) {
      const outcome = outcomeOf(response, id);
      if (outcome) resolve(outcome);
    }
  }

  /** The stream is gone for good, and with it the answers. */
  close(error: Error): void {
    this.#closedBy = error;
    for (const { reject } of this.#awaited.values()) reject(error);
  }
}
