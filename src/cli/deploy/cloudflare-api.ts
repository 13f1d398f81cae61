import { messageOf } from "../../platform/log.ts";
import { EXIT, Failure } from "../failure.ts";
import { NO_SUBDOMAIN, remedyFor } from "./remedies.ts";

/** The login that wrangler holds, as `wrangler auth token --json` prints it. */
export type Login =
  { type: "api_token" | "oauth"; token: string } | { type: "api_key"; key: string; email: string };

export interface Binding {
  name: string;
  type: string;
  /** The value, for a plain variable. */
  text?: string;
}

export interface CustomDomain {
  hostname: string;
  /** The Worker that it points to. */
  service: string;
}

/** What attaching a custom domain may replace. Cloudflare refuses to replace anything else. */
export interface Overrides {
  dnsRecord: boolean;
  otherWorker: boolean;
}

interface Envelope<Result> {
  success: boolean;
  result: Result;
  errors: { code: number; message: string }[];
}

const PUBLIC_API = "https://api.cloudflare.com/client/v4";
const TIMEOUT_MS = 60_000;
const NOT_FOUND = 10007;

class ApiFailure extends Failure {
  readonly codes: number[];

  constructor(request: string, { errors }: Envelope<unknown>) {
    const causes = errors.map(({ code, message }) => `${message} [code: ${code}]`).join(" ");
    super(`Cloudflare refused ${request}: ${causes} ${remedyFor(causes)}`);
    this.codes = errors.map(({ code }) => code);
  }
}

/**
 * The part of Cloudflare's API that wrangler has no command for, or no safe one: unless it writes to a
 * terminal, wrangler attaches a custom domain over whatever has that name.
 */
export class CloudflareApi {
  readonly accountId: string;
  readonly #url: string;
  readonly #headers: Record<string, string>;

  constructor(accountId: string, login: Login, baseUrl: string = PUBLIC_API) {
    this.accountId = accountId;
    this.#url = `${baseUrl}/accounts/${encodeURIComponent(accountId)}/workers`;
    this.#headers =
      login.type === "api_key"
        ? { "x-auth-key": login.key, "x-auth-email": login.email }
        : { authorization: `Bearer ${login.token}` };
  }

  /** The account's name under workers.dev. Cloudflare requires one even of Workers that do not use it. */
  async subdomain(): Promise<string> {
    try {
      return (await this.#send<{ subdomain: string }>("GET", "/subdomain")).subdomain;
    } catch (error) {
      throw error instanceof ApiFailure && error.codes.includes(NOT_FOUND)
        ? new Failure(NO_SUBDOMAIN)
        : error;
    }
  }

  async bindings(worker: string): Promise<Binding[]> {
    return (await this.#send<{ bindings?: Binding[] }>("GET", `/scripts/${worker}/settings`)).bindings ?? [];
  }

  /** Whether a gradual deployment shares the Worker's traffic between versions. */
  async isSplit(worker: string): Promise<boolean> {
    type Listing = { deployments: { versions: unknown[] }[] };
    const [latest] = (await this.#send<Listing>("GET", `/scripts/${worker}/deployments`)).deployments;
    return latest !== undefined && latest.versions.length > 1;
  }

  async isOnWorkersDev(worker: string): Promise<boolean> {
    return (await this.#send<{ enabled: boolean }>("GET", `/scripts/${worker}/subdomain`)).enabled;
  }

  domains(filter: { service: string } | { hostname: string }): Promise<CustomDomain[]> {
    return this.#send("GET", `/domains?${new URLSearchParams(filter)}`);
  }

  /** Whether a DNS record stands in the way of attaching this domain. It changes nothing; the Worker must exist. */
  async hasDnsConflict(worker: string, hostname: string): Promise<boolean> {
    const path = `/scripts/${worker}/domains/changeset?replace_state=true`;
    return (
      (await this.#send<{ conflicting: unknown[] }>("POST", path, [{ hostname }])).conflicting.length > 0
    );
  }

  /** Makes this the Worker's only custom domain. */
  async attach(worker: string, hostname: string, overrides: Overrides): Promise<void> {
    await this.#send("PUT", `/scripts/${worker}/domains/records`, {
      origins: [{ hostname }],
      override_scope: true,
      override_existing_origin: overrides.otherWorker,
      override_existing_dns_record: overrides.dnsRecord,
    });
  }

  async #send<Result>(method: string, path: string, body?: unknown): Promise<Result> {
    const request = `${method} /workers${path}`;
    const envelope = await fetch(this.#url + path, {
      method,
      headers: { ...this.#headers, "content-type": "application/json" },
      body: JSON.stringify(body),
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    })
      .then((response) => response.json() as Promise<Envelope<Result>>)
      .catch((error) => {
        const cause = messageOf(error.cause ?? error);
        throw new Failure(
          `Cloudflare did not answer ${request}: ${cause}. ${remedyFor("")}`,
          EXIT.unavailable,
        );
      });
    if (!envelope.success) throw new ApiFailure(request, envelope);
    return envelope.result;
  }
}
