import type { CatalogObject, Polled, ShownUpstream } from "../../api/types.ts";
import { partsOf, type TenantDocument } from "../../control/config/document.ts";
import type { DataFolder } from "../../local/data-folder.ts";
import { isObject, type JsonObject } from "../../protocol/json.ts";
import { upstreamUrl } from "../../upstream/connector/address.ts";
import { type Api, WAIT } from "../gateway/api.ts";
import { claimName } from "../import/plan.ts";
import { readExisting } from "../import/save.ts";
import { LOCAL_CONNECTOR } from "../options.ts";
import { progress, warn } from "../terminal.ts";
import { STILL_STARTING } from "./bridge.ts";

export const FIRST_SERVER = "main";

/** The entries that have been added, so that one which the user then removes from the document stays away. */
const ADDED_FILE = "added-entries.json";

const EVERYTHING = { tools: ["*"], resources: ["*"], prompts: ["*"] };

/** Notes that the tenant is about to be created for the entries, and has none of them yet. */
export function recordNewTenant(folder: DataFolder): void {
  folder.write(ADDED_FILE, "[]");
}

/**
 * Gives `dev --servers` its tenant: an upstream for each entry, and a server that grants all of them to `any`.
 * On later starts it adds only the entries that are new to the file. A tenant that it did not create is left alone.
 */
export async function exposeEntries(tenant: Api, folder: DataFolder, entries: string[]): Promise<void> {
  const { document } = await readExisting(tenant);
  const stored = folder.read(ADDED_FILE);
  const added: string[] = JSON.parse(stored ?? "[]");
  const fresh = entries.filter((entry) => !added.includes(entry));
  const server = partsOf(document, "servers").get(FIRST_SERVER);
  if (stored === undefined || fresh.length === 0 || (added.length > 0 && !server)) return;

  const { upstreams, names } = withUpstreams(document, fresh);
  const exposed = isObject(server?.expose) ? server.expose : {};
  const catalogs = await progress("Starting the servers and reading their tools", async () => {
    await tenant.at("config").send("PUT", { body: { ...document, upstreams }, query: WAIT });
    const read = [...Object.keys(exposed), ...names].map(
      async (name) => [name, await namesIn(tenant, name)] as const,
    );
    return new Map(await Promise.all(read));
  });

  const expose = {
    ...Object.fromEntries(names.map((name) => [name, exposureOf(name, catalogs)])),
    ...exposed,
  };
  const request = {
    body: { ...(server ?? { grants: [{ to: ["any"], access: "all" }] }), expose },
    query: WAIT,
  };
  warn((await tenant.at("servers", FIRST_SERVER).send<Polled>("PUT", request)).warnings);
  folder.write(ADDED_FILE, JSON.stringify([...added, ...fresh]));
}

/** The document's upstreams with one for each of these entries, and the names of those. */
function withUpstreams(
  document: TenantDocument,
  entries: string[],
): { upstreams: JsonObject; names: string[] } {
  const upstreams = partsOf(document, "upstreams");
  const taken = new Set(upstreams.keys());
  const namesByUrl = new Map(
    Array.from(upstreams, ([name, settings]) => [upstreamUrl(name, settings), name]),
  );
  const names = entries.map((server) => {
    const settings = { connector: LOCAL_CONNECTOR, server };
    const name = namesByUrl.get(upstreamUrl(server, settings)) ?? claimName(server, taken);
    if (!upstreams.has(name))
      upstreams.set(name, name === server ? { connector: LOCAL_CONNECTOR } : settings);
    return name;
  });
  return { upstreams: Object.fromEntries(upstreams), names };
}

/** An upstream's tool and prompt names, once its program has started or failed to. Undefined if it is down. */
async function namesIn(tenant: Api, name: string): Promise<Set<string> | undefined> {
  const upstream = tenant.at("upstreams", name);
  let { status } = await upstream.send<ShownUpstream>("GET");
  while (status.state === "unknown" || isStillStarting(status.error)) {
    ({ status } = await upstream.at("refresh").send<Polled>("POST"));
  }
  const objects = await upstream.at("catalog").list<CatalogObject>();
  if (status.state === "down") warn([`Upstream ${name} is down: ${status.error}`]);
  if (status.state === "down" && objects.length === 0) return undefined;
  return new Set(
    objects
      .filter(({ kind }) => kind === "tool" || kind === "prompt")
      .map(({ kind, name }) => `${kind} ${name}`),
  );
}

/** One that has printed junk instead is not waited for. */
function isStillStarting(error: string | null): boolean {
  return error?.toLowerCase().includes(`${STILL_STARTING}.`) === true;
}

/** Everything, with a prefix if it shares a name with another upstream, or might. */
export function exposureOf(
  upstream: string,
  catalogs: Map<string, Set<string> | undefined>,
): "all" | JsonObject {
  const own = catalogs.get(upstream);
  const clashes = [...catalogs].some(
    ([name, other]) => name !== upstream && (!own || (other && !own.isDisjointFrom(other))),
  );
  return clashes ? { ...EVERYTHING, prefix: `${upstream}_` } : "all";
}
