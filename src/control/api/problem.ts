import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import * as z from "zod";
import { SealError } from "../../keys/seal.ts";
import { PosternError } from "../../platform/errors.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import { DocumentError } from "../../syntax/document.ts";
import { describeFaults, type Fault } from "../config/faults.ts";
import { AuthorityLost } from "../store/authority.ts";
import { isOutage } from "../store/database.ts";
import { SchedulerUnavailable } from "../store/scheduler-link.ts";
import { KeysChanged } from "../store/tenants.ts";

const TITLES = {
  400: "Bad Request",
  401: "Unauthorized",
  403: "Forbidden",
  404: "Not Found",
  409: "Conflict",
  412: "Precondition Failed",
  413: "Content Too Large",
  415: "Unsupported Media Type",
  422: "Unprocessable Content",
  500: "Internal Server Error",
  503: "Service Unavailable",
} as const;

export const faultSchema = z.object({
  field: z.string().describe("Such as `servers.math.grants[0].to`."),
  path: z.array(z.union([z.string(), z.int()])),
  message: z.string(),
});

export const problemSchema = z
  .object({
    type: z.literal("about:blank"),
    title: z.string(),
    status: z.int(),
    detail: z.string(),
    errors: z.array(faultSchema).optional(),
  })
  .meta({ id: "Problem", description: "An RFC 9457 problem document." });

/** A refusal. Thrown anywhere under the API, it is answered as an RFC 9457 problem document. */
export class Problem extends PosternError {
  readonly code = "problem";
  readonly status: keyof typeof TITLES;
  readonly faults?: Fault[];

  constructor(status: keyof typeof TITLES, detail: string, faults?: Fault[]) {
    super(detail);
    this.status = status;
    this.faults = faults;
  }
}

export function invalid(faults: Fault[]): Problem {
  return new Problem(422, describeFaults(faults), faults);
}

export function notFound(what: string, name: string | number): Problem {
  return new Problem(404, `There is no ${what} ${JSON.stringify(name)}.`);
}

/** The answer to `If-None-Match: *`. */
export function exists(what: string, name: string): Problem {
  return new Problem(412, `The ${what} ${JSON.stringify(name)} exists already.`);
}

function problemOf(error: Error, c: Context): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof AuthorityLost) return new Problem(401, error.message);
  if (error instanceof KeysChanged) return new Problem(409, error.message);
  if (error instanceof DocumentError)
    return new Problem(error.code === "malformed" ? 400 : 413, error.message);
  if (error instanceof HTTPException && error.status === 400) return new Problem(400, error.message);
  if (error instanceof HTTPException && error.status === 415) {
    return new Problem(415, "Send the body as JSON, with Content-Type: application/json.");
  }

  const requestId = crypto.randomUUID();
  logFailure("api.failed", { requestId, method: c.req.method, path: c.req.path, error: messageOf(error) });
  if (error instanceof SealError) return new Problem(500, error.message);
  if (error instanceof SchedulerUnavailable)
    return new Problem(503, "The Scheduler is unavailable. MCP traffic is not affected. Try again shortly.");
  return isOutage(error)
    ? new Problem(503, "The database is unavailable. MCP traffic is not affected. Try again shortly.")
    : new Problem(500, `Something went wrong. The control Worker's log has the cause under ${requestId}.`);
}

export function answerError(error: Error, c: Context): Response {
  const { status, message, faults } = problemOf(error, c);
  if (status === 401) c.header("WWW-Authenticate", 'Bearer realm="postern"');
  if (status === 503) c.header("Retry-After", "5");
  const body = { type: "about:blank", title: TITLES[status], status, detail: message, errors: faults };
  return c.json(body, status, { "Content-Type": "application/problem+json" });
}
