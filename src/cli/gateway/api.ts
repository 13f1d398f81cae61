import type { Problem } from "../../api/types.ts";
import type { Fault } from "../../control/config/faults.ts";
import { messageOf } from "../../platform/log.ts";
import { parseJson } from "../../protocol/json.ts";
import { EXIT, Failure } from "../failure.ts";
import { note } from "../terminal.ts";

export interface Request {
  body?: unknown;
  query?: Record<string, string | boolean | undefined>;
  /** The version of the document that a write is based on. */
  ifMatch?: number;
  /** Refuses to replace what exists. */
  createOnly?: boolean;
  /** Keeps every digit of the answer's numbers, for JSON that is to be written out again. */
  exact?: boolean;
}

export const WAIT = { wait: true };

/** The API's answer to a request that it did not carry out. */
export class Refusal extends Failure {
  readonly status: number;
  readonly errors: Fault[];

  constructor(status: number, { detail, errors = [] }: Problem) {
    super(detail, exitCodeOf(status));
    this.status = status;
    this.errors = errors;
  }
}

function exitCodeOf(status: number): number {
  if (status === 401 || status === 403) return EXIT.unauthorized;
  return status === 503 ? EXIT.unavailable : EXIT.failed;
}

/** The management API of one gateway, or a part of it. */
export class Api {
  readonly #url: URL;
  readonly #token: string;
  readonly #timeoutMs: number | undefined;

  constructor(origin: string, token: string, path = "/api/v1", timeoutMs?: number) {
    this.#url = new URL(path, origin);
    this.#token = token;
    this.#timeoutMs = timeoutMs;
  }

  /** The same API, with a deadline for each request. */
  within(timeoutMs: number): Api {
    return new Api(this.#url.origin, this.#token, this.#url.pathname, timeoutMs);
  }

  /** The API below these path segments, which may be anything that a user typed. */
  at(...segments: string[]): Api {
    const unnamed = segments.find((segment) => /^\.{0,2}$/.test(segment));
    if (unnamed !== undefined) throw new Failure(`"${unnamed}" is not a name.`, EXIT.usage);
    const path = [this.#url.pathname, ...segments.map(encodeURIComponent)].join("/");
    return new Api(this.#url.origin, this.#token, path, this.#timeoutMs);
  }

  async send<Answer>(method: string, request: Request = {}): Promise<Answer> {
    return (await this.exchange<Answer>(method, request)).answer;
  }

  /** Every page of a list. */
  async list<Item>(query: Request["query"] = {}): Promise<Item[]> {
    const pages: Item[][] = [];
    let cursor: string | undefined;
    do {
      const page = await this.send<{ items: Item[]; nextCursor?: string }>("GET", {
        query: { ...query, cursor },
      });
      pages.push(page.items);
      cursor = page.nextCursor;
    } while (cursor !== undefined);
    return pages.flat();
  }

  async exchange<Answer>(
    method: string,
    request: Request = {},
  ): Promise<{ answer: Answer; headers: Headers }> {
    const { ok, status, headers, text } = await this.#fetch(method, request);
    const created = headers.get("Postern-Created-Tenant");
    if (created) note(`Created the tenant ${created}. To undo that: postern tenant delete ${created}`);
    const type = headers.get("Content-Type") ?? "";
    if (ok && type.startsWith("application/json"))
      return { answer: request.exact ? parseJson(text) : JSON.parse(text), headers };
    if (type.startsWith("application/problem+json")) throw new Refusal(status, JSON.parse(text));

    const cause = status >= 500 ? "It may be starting or down." : "Is that the gateway's own origin?";
    throw new Failure(
      `${this.#url.origin} answered ${status}, and not as the API. ${cause}`,
      EXIT.unavailable,
    );
  }

  async #fetch(
    method: string,
    { body, query = {}, ifMatch, createOnly }: Request,
  ): Promise<Pick<Response, "ok" | "status" | "headers"> & { text: string }> {
    const url = new URL(this.#url);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const headers = new Headers({ Authorization: `Bearer ${this.#token}` });
    if (body !== undefined) headers.set("Content-Type", "application/json");
    // No version matches a tenant that does not exist yet.
    if (ifMatch) headers.set("If-Match", `"${ifMatch}"`);
    if (createOnly) headers.set("If-None-Match", "*");

    const signal = this.#timeoutMs === undefined ? undefined : AbortSignal.timeout(this.#timeoutMs);
    try {
      // A redirect would take the body, which may be a secret, to another origin.
      const response = await fetch(url, {
        method,
        headers,
        body: JSON.stringify(body),
        redirect: "manual",
        signal,
      });
      return {
        ok: response.ok,
        status: response.status,
        headers: response.headers,
        text: await response.text(),
      };
    } catch (error) {
      throw unreachable(url.origin, error);
    }
  }
}

/** What to say of a `fetch` that threw. */
export function unreachable(origin: string, error: unknown): Failure {
  const isLate = error instanceof Error && error.name === "TimeoutError";
  return new Failure(
    isLate ? `${origin} did not answer in time.` : `Cannot reach ${origin}: ${causeOf(error)}.`,
    EXIT.unavailable,
  );
}

function causeOf(error: unknown): string {
  if (error instanceof AggregateError) return causeOf(error.errors[0]);
  return error instanceof Error && error.cause ? causeOf(error.cause) : messageOf(error);
}
