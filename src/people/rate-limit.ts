import type { MiddlewareHandler } from "hono";
import { addressIn, networkOf } from "../platform/address.ts";
import type { PeopleEnv } from "./context.ts";
import { Failure } from "./errors.ts";

/** Requests a minute, from one network to one tenant. A whole office, or a hosted client, may be one network. */
const RATES = { login: 120, pages: 600, register: 120, token: 1200 } as const;

export function rateLimit(kind: keyof typeof RATES): MiddlewareHandler<PeopleEnv> {
  return async (c, next) => {
    const bucket = JSON.stringify([
      "people",
      c.var.tenant.name,
      kind,
      networkOf(addressIn(c.req.raw.headers) ?? ""),
    ]);
    const waitMs = await c.env.admit(bucket, RATES[kind], 60);
    if (waitMs > 0) {
      const message = `Your network is past the limit of ${RATES[kind]} such requests a minute. Try again shortly.`;
      throw new Failure("too_many_requests", message, { retryAfterSeconds: Math.ceil(waitMs / 1000) });
    }
    await next();
  };
}
