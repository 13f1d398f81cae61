import type { Destination } from "../contracts/snapshot.ts";
import { openSecret, SealError } from "./seal.ts";

/** The headers to send a collector, with their secrets opened. Throws a `SealError`, which quotes none. */
export async function destinationHeaders(
  keyring: string,
  tenant: string,
  destination: Destination,
): Promise<Headers> {
  const headers = new Headers();
  for (const [name, given] of destination.headers) {
    const value =
      typeof given === "string" ? given : await openSecret(keyring, tenant, given.secret, given.sealed);
    // The runtime's own error for a bad header value may quote it.
    if (/[^ -~]/.test(value))
      throw new SealError(`The secret for ${name} has characters that a header cannot carry`);
    headers.set(name, value);
  }
  return headers;
}
