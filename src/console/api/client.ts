import type { Problem } from "../../api/types.ts";
import { PosternError } from "../../platform/errors.ts";
import { parseJson } from "../../protocol/json.ts";
import { session, signOut } from "../state/session.ts";
import type { Fault, Page } from "./types.ts";

/** A refusal by the API, or by the console on its behalf. `code` is the HTTP status, or 0 if no answer came. */
export class ApiError extends PosternError {
  readonly code: number;
  readonly faults: Fault[];

  constructor(code: number, message: string, faults: Fault[] = []) {
    super(message);
    this.code = code;
    this.faults = faults;
  }

  /** Whether a write that failed this way may still have been saved. */
  get mayHaveArrived(): boolean {
    return this.code === 0 || this.code >= 500;
  }
}

/** A name as one segment of a path. A browser would resolve `..`, and send the request to another route. */
export function segment(name: string): string {
  if (!/^\.{0,2}$/.test(name)) return encodeURIComponent(name);
  const message = "A name starts with a letter or digit";
  throw new ApiError(422, `${message}.`, [{ path: ["name"], message }]);
}

interface Options {
  body?: unknown;
  /** The version of the document that an edit is based on. */
  version?: number;
  /** Refuses, with 412, to replace what exists. */
  createOnly?: boolean;
}

export async function request<Body>(
  method: string,
  path: string,
  { body, version, createOnly }: Options = {},
): Promise<{ body: Body; headers: Headers }> {
  const { token } = session.value;
  const headers = new Headers({ Authorization: `Bearer ${token}` });
  if (body !== undefined) headers.set("Content-Type", "application/json");
  if (version !== undefined) headers.set("If-Match", `"${version}"`);
  if (createOnly) headers.set("If-None-Match", "*");

  const noAnswer = (): never => {
    const doubt =
      method === "GET" || path.includes("dryRun=true") ? "" : " The request may or may not have arrived.";
    throw new ApiError(
      0,
      `Postern cannot be reached. Check that it is running and that you are online.${doubt}`,
    );
  };
  const response = await fetch(`/api/v1${path}`, { method, headers, body: JSON.stringify(body) }).catch(
    noAnswer,
  );
  if (response.ok)
    return { body: parseJson(await response.text().catch(noAnswer)) as Body, headers: response.headers };

  const problem: Partial<Problem> = await response.json().catch(() => ({}));
  const detail = problem.detail ?? `Postern answered with HTTP ${response.status}.`;
  if (response.status === 401 && token === session.value.token) signOut(detail);
  throw new ApiError(response.status, detail, problem.errors);
}

export async function send<Body>(method: string, path: string, options?: Options): Promise<Body> {
  return (await request<Body>(method, path, options)).body;
}

export function get<Body>(path: string): Promise<Body> {
  return send("GET", path);
}

/** The items of a list, a page at a time. */
export async function* pagesOf<Item>(
  path: string,
  filters: Record<string, string> = {},
): AsyncGenerator<Item[]> {
  const query = new URLSearchParams(filters);
  for (;;) {
    const { items, nextCursor } = await get<Page<Item>>(query.size > 0 ? `${path}?${query}` : path);
    yield items;
    if (nextCursor === undefined) return;
    query.set("cursor", nextCursor);
  }
}

/** Every page of a list. */
export async function getAll<Item>(path: string): Promise<Item[]> {
  const all: Item[] = [];
  for await (const items of pagesOf<Item>(path)) all.push(...items);
  return all;
}

export function faultsOf(error: Error | undefined): Fault[] {
  return error instanceof ApiError ? error.faults : [];
}
