import { WorkerEntrypoint } from "cloudflare:workers";
import type { Fallback, Head } from "../../contracts/snapshot.ts";
import type { ObjectBindings } from "../objects.ts";

/** All that the edge Worker may ask of a Publisher: the head and values that KV has not yet brought to its location. */
export class SnapshotFallback
  extends WorkerEntrypoint<Pick<ObjectBindings, "PUBLISHER">>
  implements Fallback
{
  async read(tenant: string, keys: string[]): Promise<string[]> {
    return this.env.PUBLISHER.getByName(tenant).read(keys);
  }

  async head(tenant: string): Promise<Head | undefined> {
    return this.env.PUBLISHER.getByName(tenant).head();
  }
}
