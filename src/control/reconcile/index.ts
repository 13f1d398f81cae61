import { schedulerOf } from "../../contracts/scheduler.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import type { Env } from "../env.ts";
import type { Claim } from "../store/polls.ts";
import { unavailable } from "../store/scheduler-link.ts";
import { pollerFor } from "./poll.ts";

/** An invocation has six connections, and the database needs one. The queue's `max_batch_size` is the same. */
const POLLS_AT_ONCE = 5;
const RETRY_SECONDS = 10;
const QUEUE_WAIT = { checks: 480, pauseMs: 500 };

/** Runs a batch of polls side by side. Each is acknowledged or retried by itself. */
export async function consumePolls(batch: MessageBatch<Claim>, env: Env): Promise<void> {
  const poll = pollerFor(env);
  const messages = batch.messages.toSorted((a, b) => (a.body.name < b.body.name ? -1 : 1));
  await Promise.all(
    messages.map(async (message) => {
      const { tenant, name } = message.body;
      try {
        // An attempt that failed may have used up the claim.
        await poll(message.attempts > 1 ? { tenant, name } : message.body);
        message.ack();
      } catch (error) {
        logFailure("poll.unrecorded", { tenant, upstream: name, error: messageOf(error) });
        message.retry({ delaySeconds: RETRY_SECONDS });
      }
    }),
  );
}

/**
 * Polls these upstreams and returns once the outcomes are stored. More than a few would pass one invocation's
 * limits, so they go over the queue; after four minutes it stops waiting, and they finish by themselves.
 */
export async function pollNow(env: Env, tenant: string, names: string[]): Promise<void> {
  if (names.length <= POLLS_AT_ONCE) {
    const poll = pollerFor(env);
    await Promise.all(names.toSorted().map((name) => poll({ tenant, name })));
    return;
  }

  await schedulerOf(env).queuePolls(tenant, names).catch(unavailable);
  for (let check = 0; check < QUEUE_WAIT.checks; check++) {
    await scheduler.wait(QUEUE_WAIT.pauseMs);
    if (!(await schedulerOf(env).isAnyClaimed(tenant, names).catch(unavailable))) return;
  }
}
