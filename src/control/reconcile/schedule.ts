const TICK_SECONDS = 60;
const LONGEST_BACKOFF_SECONDS = 3600;

/**
 * How long after a poll the next one is due. After a failure it is a minute, or `pollSeconds` if that is less,
 * and doubles up to `pollSeconds` or an hour. Half a tick is taken off, since a poll ends just after the tick that began it.
 */
export function secondsUntilDue(pollSeconds: number, failures: number): number {
  const firstRetry = Math.min(TICK_SECONDS, pollSeconds);
  const backoff = Math.min(firstRetry * 2 ** (failures - 1), pollSeconds, LONGEST_BACKOFF_SECONDS);
  const interval = failures === 0 ? pollSeconds : backoff;
  return interval < TICK_SECONDS ? interval : interval - TICK_SECONDS / 2;
}
