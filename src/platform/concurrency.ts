/** How many requests of one invocation can wait for their response headers. The platform queues the rest. */
export const CONNECTIONS = 6;

/** Works through the items, `limit` at a time. It leaves nothing in flight, even when it throws. */
export async function forEachConcurrently<T>(
  items: T[],
  limit: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const queue = items.values();
  const lanes = Array.from({ length: limit }, async () => {
    for (const item of queue) await work(item);
  });
  await Promise.allSettled(lanes);
  await Promise.all(lanes);
}

/** Like `Promise.all`, but throws the first failure only once all have ended, so that none is cut short. */
export async function allEnded(tasks: Promise<unknown>[]): Promise<void> {
  const failure = (await Promise.allSettled(tasks)).find((outcome) => outcome.status === "rejected");
  if (failure) throw failure.reason;
}
