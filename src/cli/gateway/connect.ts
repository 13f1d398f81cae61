import type { Admin, ListedTenant } from "../../api/types.ts";
import { findRunning } from "../../local/data-folder.ts";
import { TENANT as DEMO_TENANT } from "../../local/demo/config.ts";
import { EXIT, Failure } from "../failure.ts";
import { note } from "../terminal.ts";
import { Api } from "./api.ts";
import { readLogin } from "./saved-login.ts";

export interface ConnectionOptions {
  url?: string;
  tenant?: string;
  dataDir: string;
}

export interface Tenant {
  name: string;
  api: Api;
  /** Whether the gateway runs on this machine, where upstreams may be http on loopback. */
  local: boolean;
}

export interface FoundGateway {
  origin: string;
  /** An admin's token for it, if there is one. */
  token: string | undefined;
}

export const FIRST_TENANT = "default";

export function findGateway(options: ConnectionOptions): FoundGateway {
  const given = tokenIn("POSTERN_ADMIN_TOKEN");
  const running = findRunning(options.dataDir);
  const login = given ? undefined : readLogin();
  const origin = options.url ? originOf(options.url) : (running?.origin ?? login?.origin);
  if (origin === undefined) {
    const advice = "Start `postern dev`, run `postern login`, or set POSTERN_URL and POSTERN_ADMIN_TOKEN.";
    throw new Failure(
      `No gateway is running on the data folder ${options.dataDir}. ${advice}`,
      EXIT.unavailable,
    );
  }

  const ownToken = origin === running?.origin ? running.adminToken : undefined;
  const isSignedIn = login?.origin === origin && login.tenant === (options.tenant || login.tenant);
  return { origin, token: given ?? (isSignedIn ? login.token : ownToken) };
}

/** The token in an environment variable, if it is set. */
export function tokenIn(variable: string): string | undefined {
  const token = process.env[variable]?.trim() || undefined;
  if (token && !/^[ -~]+$/.test(token))
    throw new Failure(`${variable} must be one line of printable ASCII.`, EXIT.unauthorized);
  return token;
}

/** Finds the gateway, the token and the tenant. */
export async function connect(options: ConnectionOptions): Promise<Tenant> {
  const { api, local } = connectGateway(options);
  const name = options.tenant || (await impliedTenant(api, local, options));
  return { name, api: api.at("tenants", name), local };
}

/** Finds the gateway and the token. Its `api` is the whole API. */
export function connectGateway(options: ConnectionOptions): Omit<Tenant, "name"> {
  const { origin, token } = findGateway(options);
  if (!token)
    throw new Failure(
      `Set POSTERN_ADMIN_TOKEN to an admin token of ${origin}, or run \`postern login\`.`,
      EXIT.unauthorized,
    );
  return { api: new Api(origin, token), local: isLoopback(origin) };
}

export function originOf(text: string): string {
  const url = URL.parse(text);
  if (!url || !["http:", "https:"].includes(url.protocol) || url.href !== `${url.origin}/`) {
    throw new Failure("The gateway's URL must be an origin, such as https://mcp.example.com.", EXIT.usage);
  }
  if (url.protocol === "http:" && !isLoopback(url.origin)) {
    throw new Failure(
      "The gateway's URL must use https, or the token would travel in the clear.",
      EXIT.usage,
    );
  }
  return url.origin;
}

export function isLoopback(origin: string): boolean {
  return ["127.0.0.1", "localhost", "[::1]"].includes(new URL(origin).hostname);
}

async function impliedTenant(api: Api, local: boolean, options: ConnectionOptions): Promise<string> {
  const { tenant } = await api.at("whoami").send<Admin>("GET");
  if (tenant !== undefined) return tenant;

  const names = (await api.at("tenants").list<ListedTenant>()).map(({ name }) => name);
  if (local && names.length === 0)
    note(`The gateway has no tenant yet. The first document or secret creates "${FIRST_TENANT}".`);
  if (local && names.length <= 1) return names[0] ?? FIRST_TENANT;
  // What an earlier run's demo left behind is no rival to the servers of `dev --servers`.
  const served = options.url ? undefined : findRunning(options.dataDir)?.servedTenant;
  if (served && names.every((name) => name === served || name === DEMO_TENANT)) return served;
  const known = names.length > 0 ? `The gateway has: ${names.join(", ")}.` : "The gateway has none yet.";
  throw new Failure(`Name a tenant with --tenant or POSTERN_TENANT. ${known}`, EXIT.usage);
}
