import { setTimeout as sleep } from "node:timers/promises";
import type { IssuedToken, ShownServer, ShownUpstream } from "../../api/types.ts";
import { SERVED_TENANT_FILE } from "../../local/data-folder.ts";
import type { OwnServers } from "../../local/dev.ts";
import { LOOPBACK } from "../../local/loopback.ts";
import type { Stack } from "../../local/stack.ts";
import { messageOf } from "../../platform/log.ts";
import { Api, WAIT } from "../gateway/api.ts";
import { FIRST_TENANT } from "../gateway/connect.ts";
import { readEntries } from "../import/entries.ts";
import { readExisting } from "../import/save.ts";
import { LOCAL_CONNECTOR, PROCESS_LIMITS } from "../options.ts";
import { note, warn } from "../terminal.ts";
import type { Connector } from "./connector.ts";
import { stayConnected } from "./dial.ts";
import { exposeEntries, FIRST_SERVER, recordNewTenant } from "./first-server.ts";
import { connectorFor } from "./start.ts";

/** It is kept only in memory, and must outlast the run. */
const CONNECTOR_TOKEN_SECONDS = 365 * 86_400;
const CALLER = "me";
const DRAIN_CHECK_MS = 50;

/** The connector of `dev --servers`, which runs in the launcher's own process. A faulty file fails here, at once. */
export async function localServers(file: string, port: number): Promise<OwnServers> {
  const origin = `http://${LOOPBACK}:${port}`;
  return new LocalServers(connectorFor(file, await readEntries(file), origin, PROCESS_LIMITS));
}

class LocalServers implements OwnServers {
  readonly #connector: Connector;
  #token = "";
  #socket = new AbortController();

  constructor(connector: Connector) {
    this.#connector = connector;
  }

  /** Goes through Miniflare's own port, as the gateway's is not open yet. */
  async prepare(stack: Stack): Promise<void> {
    const { origin } = await stack.miniflare.ready;
    const tenant = tenantAt(origin, stack);
    if ((await readExisting(tenant)).version === 0) {
      recordNewTenant(stack.folder);
      await tenant.at("config").send("PUT", { body: {}, query: WAIT });
    }
    stack.folder.write(SERVED_TENANT_FILE, FIRST_TENANT);
    this.#token = await issue(tenant, {
      subject: LOCAL_CONNECTOR,
      connector: true,
      expiresInSeconds: CONNECTOR_TOKEN_SECONDS,
    });
    await this.#dial(origin);
    const served = this.#connector.hello.entries.filter(({ kind }) => kind).map(({ name }) => name);
    await exposeEntries(tenant, stack.folder, served);
  }

  async serve(stack: Stack): ReturnType<OwnServers["serve"]> {
    await this.#dial(stack.url);
    const tenant = tenantAt(stack.url, stack);
    const server = (await tenant.at("servers").list<ShownServer>()).find(({ name }) => name === FIRST_SERVER);
    const upstreams = await tenant.at("upstreams").list<ShownUpstream>();
    const exposed = upstreams.filter(
      ({ name, connector }) => connector === LOCAL_CONNECTOR && Object.hasOwn(server?.expose ?? {}, name),
    );
    if (server && exposed.length > 0)
      return { endpoint: server.endpoint, token: await issue(tenant, { subject: CALLER }) };
    warn([
      `The tenant ${FIRST_TENANT} has a document of its own. Add the file's entries with \`postern import\`.`,
    ]);
    return undefined;
  }

  async drain(ms: number): Promise<void> {
    const deadline = Date.now() + ms;
    while (this.#connector.isBusy && Date.now() < deadline) await sleep(DRAIN_CHECK_MS);
    // The last answers have yet to leave.
    await sleep(DRAIN_CHECK_MS);
    this.#socket.abort();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#socket.abort();
    await this.#connector.stop();
  }

  /** Resolves once connected. */
  #dial(origin: string): Promise<void> {
    this.#socket.abort();
    this.#socket = new AbortController();
    const { signal } = this.#socket;
    return new Promise((onConnected, reject) => {
      // The socket is lost only when workerd restarts, as it does to open the port.
      const onLost = (): void => {};
      stayConnected(this.#connector, { origin, token: this.#token, signal, onConnected, onLost }).catch(
        (error) => {
          note(messageOf(error));
          reject(error);
        },
      );
    });
  }
}

function tenantAt(origin: string, { adminToken }: Stack): Api {
  return new Api(origin, adminToken).at("tenants", FIRST_TENANT);
}

async function issue(tenant: Api, body: object): Promise<string> {
  return (await tenant.at("tokens").send<IssuedToken>("POST", { body })).token;
}
