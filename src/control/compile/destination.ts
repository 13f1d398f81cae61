import type { Destination, Sealed } from "../../contracts/snapshot.ts";
import type { DestinationConfig } from "../config/export.ts";
import { sortedEntries } from "./order.ts";

/** Gives undefined if a secret that it names is not set, so that nothing is sent without its credential. */
export function compileDestination(
  { url, headers = {} }: DestinationConfig,
  secrets: ReadonlyMap<string, Sealed>,
): Destination | undefined {
  const compiled: Destination["headers"] = [];
  for (const [name, value] of sortedEntries(headers)) {
    if (typeof value === "string") {
      compiled.push([name, value]);
    } else {
      const sealed = secrets.get(value.secret);
      if (sealed === undefined) return undefined;
      compiled.push([name, { secret: value.secret, sealed }]);
    }
  }
  return { url, headers: compiled };
}
