import * as z from "zod";
import type { Caller } from "../contracts/snapshot.ts";
import { messageOf } from "../platform/log.ts";
import type { Lease } from "../platform/memory.ts";
import type { Json, JsonObject } from "../protocol/json.ts";

/** A targeted call, as the policies before this one have left it. */
export interface Call {
  /** `tools/call`, `prompts/get`, `resources/read` or `completion/complete`. */
  method: string;
  upstream: string;
  /** The upstream's own name or URI. */
  name: string;
  caller: Caller;
  args: JsonObject;
  /** A tool's, as this server lists them. */
  annotations?: JsonObject;
  /** The caller's answers to an upstream's requests for input, if this is a later round. */
  inputResponses?: JsonObject;
}

export type Answer = { result: JsonObject } | { error: JsonObject };

export interface Denial {
  /** Shown to the caller. */
  message: string;
  /** Makes the answer a 429. */
  retryAfterSeconds?: number;
}

export type CallChanges = Partial<Pick<Call, "args" | "inputResponses">>;

/** A hook refuses, gives a replacement, or returns nothing to let things pass as they are. */
export type Verdict<Change> = { deny: Denial } | { change: Change } | undefined;

/** The I/O that the dataplane lends to a hook for one call. */
export interface Services {
  /** Opens a secret that the policy names in one of its `secretFields`. */
  secret(name: string): Promise<string>;
  /** Counts a call against a limit of this server. Gives 0, or the milliseconds until there is room. */
  admit(bucket: string, calls: number, seconds: number): Promise<number>;
  /** A hook charges this for what it keeps, beyond one rewritten copy of the message. */
  memory?: Lease;
}

/** Whose approval a call needs. */
export interface ApprovalRule {
  /** Principals, and perhaps `caller`. Sorted. */
  by: string[];
  expiresSeconds: number;
  /** `secret` is a secret's name. */
  notify?: { url: string; secret: string };
}

/** Hooks outlive a request, so they keep no state, and they never modify what they are given. */
export interface Hooks {
  before?(call: Call, services: Services): Verdict<CallChanges> | Promise<Verdict<CallChanges>>;
  /** Asks for a person's approval. It runs after every `before`, so it sees what the upstream will get. */
  hold?(call: Call): ApprovalRule | undefined;
  after?(call: Call, answer: Answer, services: Services): Verdict<Answer> | Promise<Verdict<Answer>>;
  /** Set if the hooks judge nothing else by `call.args`, so that a task can do without them. */
  ignoresArguments?: boolean;
  /**
   * Rewrites the `params` of what an upstream sends mid-call: progress, logs and its own requests.
   * If it fails closed, the client does not get the message.
   */
  message?(call: Call, params: JsonObject): JsonObject;
  /**
   * Rewrites the `result` or `error` with which a client answers such a request.
   * If it fails closed, the upstream gets an error.
   */
  response?(call: Call, answer: JsonObject): JsonObject;
  /** Hides in an audit record what this policy keeps from the upstream. */
  conceal?(value: Json): Json;
  /** Asks for an audit record of the call, however it ends. */
  audit?: { arguments: boolean };
}

export interface Policy<Schema extends z.ZodObject = z.ZodObject> {
  /** From `settingsOf`. What it refuses is a 422, so put every check that needs no call here. */
  schema: Schema;
  /** The settings that name a secret, as `a` or `a.b`. It must exist, and is published with the server. */
  secretFields?: string[];
  /** The settings that hold a URL which the policy fetches. Deployed, it must be public `https`. */
  urlFields?: string[];
  /** Runs once per isolate and published server. `id` is the same for as long as the settings are. */
  compile(settings: z.output<Schema>, id: string): Hooks;
}

export const commonSettings = z.object({
  on: z
    .array(z.string().regex(/^\*$|^[a-z0-9*-]+\/./s, "Write UPSTREAM/name, with * as a wildcard"))
    .min(1)
    .optional()
    .describe("UPSTREAM/name patterns over tools, prompts and resource URIs. Left out, every call."),
  mode: z.enum(["enforce", "observe"]).default("enforce"),
  onError: z.enum(["fail", "ignore"]).default("fail"),
});

/** The schema of a policy's entry in the configuration: its name, the common settings and its own. */
export function settingsOf<const Use extends string, Shape extends z.ZodRawShape>(
  use: Use,
  shape: Shape,
): z.ZodObject<{ use: z.ZodLiteral<Use> } & typeof commonSettings.shape & Shape, z.core.$strict> {
  return z.strictObject({ use: z.literal(use), ...commonSettings.shape, ...shape });
}

export function definePolicy<Schema extends z.ZodObject>(policy: Policy<Schema>): Policy<Schema> {
  return policy;
}

/** Text that is valid if `compile` takes it; otherwise the error's message is the issue. */
export function compilable(compile: (source: string) => unknown): z.ZodString {
  return z.string().superRefine((source, context) => {
    try {
      compile(source);
    } catch (error) {
      context.addIssue({ code: "custom", message: messageOf(error) });
    }
  });
}
