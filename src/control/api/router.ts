import { OpenAPIHono } from "@hono/zod-openapi";
import type { Context } from "hono";
import * as z from "zod";
import { earlyFaults } from "../config/early-faults.ts";
import { faultsOf } from "../config/faults.ts";
import { nameSchema } from "../config/schema.ts";
import type { Env } from "../env.ts";
import type { TokenHolder } from "../store/authority.ts";
import type { Actor } from "../store/changes.ts";
import type { Database } from "../store/database.ts";
import { invalid, problemSchema } from "./problem.ts";

/** Who is calling the API. Only the operator has no `tenant`. */
export interface Admin {
  actor: Actor;
  access: "read" | "write";
  tenant?: string;
  expiresAt?: Date;
  /** Whether the token came from a sign-in. */
  signedIn?: boolean;
}

export interface ApiEnv {
  Bindings: Env;
  Variables: {
    db: Database;
    admin: Admin;
    /** Whose token the request has, once its signature is found good, even if it is then refused. */
    tokenHolder?: TokenHolder & { tenant: string };
  };
}

export type ApiContext = Context<ApiEnv>;

/** A group of routes, whose paths start after `/api/v1`. */
export function newRouter(): OpenAPIHono<ApiEnv> {
  return new OpenAPIHono<ApiEnv>({
    defaultHook: (result) => {
      if (!result.success) throw invalid(faultsOf(result.error));
    },
  });
}

export const tenantParams = z.object({ tenant: nameSchema });
export const partParams = tenantParams.extend({ name: nameSchema });

interface JsonContent<Schema> {
  description: string;
  content: { "application/json": { schema: Schema } };
}

export function json<Schema extends z.ZodType>(description: string, schema: Schema): JsonContent<Schema> {
  return { description, content: { "application/json": { schema } } };
}

export function jsonBody<Schema extends z.ZodType>(
  schema: Schema,
): JsonContent<z.ZodType<z.output<Schema>>> & { required: true } {
  const guarded = z.preprocess((body, context) => {
    for (const { path, message } of earlyFaults(schema, body))
      context.addIssue({ code: "custom", path, message });
    return body;
  }, schema);
  return { ...json("JSON", guarded), required: true };
}

/** Spread into every route's `responses`. */
export const refusals = {
  "4XX": { description: "Refused", content: { "application/problem+json": { schema: problemSchema } } },
  "5XX": { description: "Failed", content: { "application/problem+json": { schema: problemSchema } } },
};
