import { SealError, seal, unseal } from "../../keys/seal.ts";
import { hashOf } from "../../platform/hash.ts";
import { type Json, type JsonObject, parseJson } from "../../protocol/json.ts";
import { INVALID_PARAMS, Refusal } from "../../protocol/jsonrpc.ts";
import type { SessionState } from "../../upstream/mcp/session.ts";
import type { Access } from "../admission/authorize.ts";
import { claimInEpoch } from "../admission/signing.ts";
import type { Target } from "../admission/view/index.ts";

/*
 * A task id is all that Postern knows of a task, sealed for one caller of one server. So any isolate can
 * route it, nothing is stored, and nobody else can read or use it.
 */

/** What a task id holds. */
export interface TaskClaims {
  /** The name that the tool was called by, and the `markOf` what that led to. */
  tool: string;
  target: string;
  /** As they were sent, if they fit. The post-call policies judge the result by them. */
  arguments?: JsonObject;
  /** As the pre-call policies got them, if those changed them. They judge input by these. */
  givenArguments?: JsonObject;
  /** The id of the audit record of its end, so that reading the result twice makes one record. */
  recordId: string;
  createdAt: number;
  work: TaskWork;
}

/** Where the work is. A new kind is a member here and a case in `taskOf`. */
export type TaskWork = UpstreamWork;

export interface UpstreamWork {
  kind: "upstream";
  /** The upstream's own id. */
  id: string;
  /** The 2025 session that the task lives in, unless the stateful route keeps that. */
  session?: SessionState;
}

export function sealTask(access: Access, claims: TaskClaims): Promise<string> {
  const { env, endpoint } = access;
  return seal(env.POSTERN_KEYRING, endpoint.tenant, claimInEpoch(access, "task"), JSON.stringify(claims));
}

export async function unsealTask(access: Access, taskId: Json | undefined): Promise<TaskClaims> {
  if (typeof taskId !== "string")
    throw new Refusal(INVALID_PARAMS, 'Invalid params: "taskId" must be a string');
  const { env, endpoint } = access;
  try {
    const text = await unseal(env.POSTERN_KEYRING, endpoint.tenant, claimInEpoch(access, "task"), taskId);
    return parseJson(text) as unknown as TaskClaims;
  } catch (error) {
    throw error instanceof SealError ? unknownTask() : error;
  }
}

/** Changes when a name leads to another tool or another address, where the task's id would mean something else. */
export async function markOf({ upstream, original }: Target): Promise<string> {
  return (await hashOf(JSON.stringify([upstream.name, upstream.url, original]))).slice(0, 24);
}

/** A task that never was, one that is gone and one of somebody else are alike. */
export function unknownTask(): Refusal {
  return new Refusal(INVALID_PARAMS, "Unknown task: it has expired, or is not for this caller");
}
