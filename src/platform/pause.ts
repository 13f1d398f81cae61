const RETRY_MS = { first: 500, longest: 60_000 };

/** Waits, but only until the signal fires. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  return new Promise((resolve) => {
    const timer = setTimeout(wake, Math.min(ms, 2 ** 31 - 1));
    signal?.addEventListener("abort", wake);
    function wake(): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    }
  });
}

/** The wait before reconnecting. It is spread out, so that all who lost one server do not come back together. */
export function backoff(attempts: number): number {
  return Math.min(RETRY_MS.first * 2 ** attempts, RETRY_MS.longest) * (0.5 + Math.random() / 2);
}
