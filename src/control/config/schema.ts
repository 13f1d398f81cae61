import * as z from "zod";
import { splitQualified } from "../../contracts/pattern.ts";
import { LIMITS } from "../../platform/limits.ts";
import { byText } from "../../policies/by-text.ts";
import { policySchema } from "../../policies/registry.ts";
import { isObject } from "../../protocol/json.ts";
import {
  authSchema,
  headerNameSchema,
  headerValueSchema,
  scopeSchema,
} from "../../upstream/credentials/index.ts";
import { isForwardable } from "../../upstream/forwarding.ts";
import { exportSchema } from "./export.ts";
import { byName, entryNameSchema, nameSchema } from "./names.ts";
import { adminsSchema, principalsSchema, signInSchema, teamsSchema } from "./people.ts";

export { nameSchema };

const text = z.string().min(1);
const texts = z.array(text);
const scopes = z.array(scopeSchema).default([]);

const issuerSchema = z.strictObject({
  issuer: text
    .regex(/^[^?#]*$/, "An issuer has no query or fragment")
    .describe("The `iss` of its tokens, exactly."),
  jwksUrl: text.optional().describe("Where its keys are. Left out, they are discovered."),
  audiences: texts.optional().describe("Audiences to accept besides the endpoint's own URL."),
  claims: z
    .strictObject({
      subject: text.default("sub"),
      teams: text.default("groups"),
      roles: text.default("roles"),
      audience: text.optional().describe("The claim to read in place of aud."),
    })
    .prefault({})
    .describe("The claims that say who the caller is."),
  require: byText(z.union([z.string(), z.number(), z.boolean()], "Expected a string, a number or a boolean"))
    .optional()
    .describe("Claims that bind a shared issuer to this tenant. Needed with audiences, if only as {}."),
  prefix: z
    .string()
    .regex(/^[a-z0-9-]+:$/, 'Use a-z, 0-9 and -, then a colon, such as "corp:"')
    .optional()
    .describe("Put before subjects, teams and roles. With two issuers, each needs its own."),
  scopePrefix: scopeSchema
    .optional()
    .describe(
      "Put before each of a token's scopes. Entra is asked for full scope URIs but writes only their last part.",
    ),
  impliedScopes: byText(z.array(scopeSchema))
    .optional()
    .describe("For each broader scope, the narrower ones that a token with it also has."),
});

const forwardedHeaderSchema = headerNameSchema.pipe(
  z.string().refine(isForwardable, "A caller's credentials are never passed on"),
);

export const upstreamSchema = z
  .strictObject({
    url: text.optional().describe("The upstream's Streamable HTTP endpoint, or with openapi the API's base."),
    openapi: text
      .optional()
      .describe("Makes it a REST API: the URL of its OpenAPI document, or a path below its own URL."),
    connector: nameSchema.optional().describe("In place of url, the connector through which it is reached."),
    server: entryNameSchema
      .optional()
      .describe("An entry of that connector's file. Left out, the upstream's name."),
    protocol: z
      .enum(["auto", "2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26"])
      .default("auto")
      .describe("The MCP version to speak."),
    arguments: z
      .enum(["check", "repair", "pass"])
      .optional()
      .describe(
        "check (the default) validates a tool's arguments; repair first mends them; pass does neither.",
      ),
    timeoutSeconds: z.number().positive().max(3600).default(120).describe("How long one call may take."),
    pollSeconds: z.int().positive().max(2_592_000).default(300).describe("How often to read its catalog."),
    changes: z
      .enum(["accept", "review"])
      .default("accept")
      .describe("With review, a new or changed definition is withheld until an admin approves it."),
    version: text.optional().describe("The version that the upstream must report. * is a wildcard."),
    clientCertificate: text.optional().describe("An mTLS binding that the operator has given this tenant."),
    watch: z
      .boolean()
      .default(false)
      .describe("Also listen for its change notifications, and poll at once when one comes."),
    auth: authSchema.optional().describe("How Postern proves itself to the upstream."),
    headers: byText(headerValueSchema, headerNameSchema)
      .optional()
      .describe("Sent with every request. Each value is text, or { secret: NAME }."),
    forwardHeaders: z.array(forwardedHeaderSchema).default([]).describe("Caller headers to pass on."),
  })
  .refine(({ url, connector }) => (url ?? connector) !== undefined, {
    path: ["url"],
    message: "Required, unless it has a connector",
    // Also beside other faults.
    when: ({ value }) => isObject(value),
  })
  .meta({ id: "Upstream" });

/** Any JSON. The document is read with doubles, which would change a longer whole number. */
const argumentValue = z
  .unknown()
  .refine(
    (value) => !Number.isInteger(value) || Number.isSafeInteger(value),
    "This number would lose digits; it must be below 2^53",
  );

const argumentOverrideSchema = z
  .strictObject({
    value: argumentValue.optional().describe("Always sent, and not listed. A caller cannot change it."),
    default: argumentValue
      .optional()
      .describe("Sent when the caller gives none, so it is no longer required."),
    description: z.string().optional(),
  })
  .refine(
    ({ value, ...listed }) => value === undefined || Object.keys(listed).length === 0,
    "An argument with a value is not listed, so it takes no default or description",
  );

const hint = z.boolean().optional();

const overrideSchema = z.strictObject({
  name: text.optional(),
  description: z.string().optional(),
  annotations: z
    .strictObject({
      title: z.string().optional(),
      readOnlyHint: hint,
      destructiveHint: hint,
      idempotentHint: hint,
      openWorldHint: hint,
    })
    .optional()
    .describe("Set over the tool's own."),
  arguments: byText(argumentOverrideSchema).optional().describe("Changes to a tool's arguments, by name."),
});

const exposureSchema = z.strictObject({
  tools: texts.default([]).describe("The upstream's own names. * is the only wildcard."),
  resources: texts.default([]).describe("URIs and URI templates. * is the only wildcard."),
  prompts: texts.default([]).describe("The upstream's own names. * is the only wildcard."),
  prefix: z.string().max(64).default("").describe("Put before tool and prompt names."),
  overrides: byText(overrideSchema)
    .default({})
    .describe("Changes to what clients see, by the upstream's own name."),
});

const qualifiedNames = z
  .array(z.string().refine((name) => splitQualified(name) !== undefined, "Use the form UPSTREAM/name"))
  .default([])
  .describe("UPSTREAM/name, with the upstream's own name or URI. * is the only wildcard.");

const ALL_OR_LISTS = 'Expected "all", or an object with tools, resources and prompts';

const grantSchema = z.strictObject({
  to: principalsSchema
    .min(1)
    .describe("sub:NAME, team:NAME, role:NAME, or any for every authenticated caller."),
  scopes: scopes.describe("The grant applies only if the token has all of these."),
  access: z.union(
    [
      z.literal("all"),
      z.strictObject({ tools: qualifiedNames, resources: qualifiedNames, prompts: qualifiedNames }),
    ],
    ALL_OR_LISTS,
  ),
});

const originSchema = z
  .string()
  .refine(
    (origin) => /^[a-z][a-z\d+.-]*:\/\/[^\s/?#*@A-Z]+$/.test(origin),
    "Use an origin as browsers send it, such as https://app.example.com, with no path or final slash",
  );

const serverSchema = z
  .strictObject({
    title: z.string().optional().describe("The name that clients show."),
    instructions: z.string().optional().describe("Tells a model how to use this server."),
    allowedOrigins: z.array(originSchema).default([]).describe("The browser origins that may call it."),
    pageSize: z
      .int()
      .min(1)
      .max(LIMITS.serverObjects)
      .default(LIMITS.defaultPageSize)
      .describe("Objects in one page of a list."),
    mode: z
      .enum(["stateless", "stateful"])
      .default("stateless")
      .describe("stateful keeps a session for each client, for older servers and clients that need one."),
    toolMode: z
      .enum(["list", "search", "code"])
      .default("list")
      .describe(
        "In place of every tool, search lists tools to find and call them, and code to find and script them.",
      ),
    pinned: qualifiedNames.describe(
      "The tools that are listed in search and code mode too, as UPSTREAM/name.",
    ),
    portableNames: z
      .boolean()
      .default(false)
      .describe("Narrows tool names to [A-Za-z0-9_-]{1,64}, which model providers require."),
    requiredScopes: z
      .strictObject({ discover: scopes, list: scopes, call: scopes })
      .prefault({})
      .describe("The scopes that a token needs to discover, to list and to call."),
    expose: byName(z.union([z.literal("all"), exposureSchema], ALL_OR_LISTS))
      .default({})
      .describe("What it takes from each upstream. all is everything, now and later."),
    grants: z.array(grantSchema).default([]).describe("Who may use what. A caller sees the union."),
    policies: z.array(policySchema).default([]).describe("Run in order around every targeted call."),
  })
  .meta({ id: "Server" });

export const tenantSchema = z
  .strictObject({
    leaseSeconds: z
      .int()
      .min(300)
      .max(43_200)
      .default(3600)
      .describe("The longest that the edge serves a revision without hearing from the Publisher."),
    issuers: byName(issuerSchema).default({}).describe("The identity providers whose tokens are accepted."),
    signIn: signInSchema.optional(),
    teams: teamsSchema.optional(),
    admins: adminsSchema.optional(),
    upstreams: byName(upstreamSchema).default({}).describe("The MCP servers behind the gateway."),
    servers: byName(serverSchema).default({}).describe("The virtual servers that clients connect to."),
    export: exportSchema.optional(),
  })
  .meta({ id: "TenantDocument", title: "Postern tenant" });

/** The document with its defaults filled in. */
export type TenantConfig = z.output<typeof tenantSchema>;
export type UpstreamConfig = z.output<typeof upstreamSchema>;
export type Override = z.output<typeof overrideSchema>;
export type ServerConfig = z.output<typeof serverSchema>;
