import type { ServerValue } from "../../../contracts/snapshot.ts";
import { openSecret } from "../../../keys/seal.ts";
import { hashOf } from "../../../platform/hash.ts";
import type { Lease } from "../../../platform/memory.ts";
import { Pipeline } from "../../../policies/pipeline.ts";
import type { Call, Denial, Services } from "../../../policies/policy.ts";
import { compileSteps, type Step, stepsFor } from "../../../policies/steps.ts";
import { isObject, type JsonObject } from "../../../protocol/json.ts";
import { argsOf, withChanges } from "./params.ts";
import type { TargetedCall } from "./targeted-call.ts";

/** An entry lives as long as the snapshot cache holds its server. */
const compiled = new WeakMap<ServerValue, Step[]>();

function stepsOf(server: ServerValue): Step[] {
  const steps = compiled.get(server) ?? compileSteps(server.policies);
  compiled.set(server, steps);
  return steps;
}

type Host = Pick<TargetedCall, "env" | "tenant" | "server">;

/** All of a server's policies, whatever their `on`. */
export function everyPolicy(host: Host, call: Call): Pipeline {
  return new Pipeline(stepsOf(host.server), call, servicesFor(host));
}

function servicesFor({ env, tenant, server }: Host): Services {
  return {
    async secret(name) {
      const sealed = server.secrets.find(([candidate]) => candidate === name)?.[1];
      if (sealed === undefined) throw new Error(`The secret ${name} is not set`);
      return openSecret(env.POSTERN_KEYRING, tenant, name, sealed);
    },
    async admit(bucket, calls, seconds) {
      const owner = server.epoch === undefined ? tenant : `${tenant}@${server.epoch}`;
      const name = await hashOf(JSON.stringify([owner, server.name, bucket, calls, seconds]));
      return env.RATE_LIMITER.getByName(name).admit(calls, seconds);
    },
  };
}

/** The pipeline around one MCP request. */
export class CallPolicies extends Pipeline {
  readonly #params: JsonObject;
  readonly #original: Call;

  static of(target: TargetedCall, params: JsonObject, annotations?: JsonObject): CallPolicies | undefined {
    const { server, method, upstream, name } = target;
    // A verified caller carries more, such as its token's id, and webhooks are sent the whole call.
    const { subject, teams, roles, scopes } = target.caller;
    const call: Call = {
      method,
      upstream,
      name,
      caller: { subject, teams, roles, scopes },
      args: argsOf(method, params),
      annotations,
      inputResponses: isObject(params.inputResponses) ? params.inputResponses : undefined,
    };

    const steps = stepsFor(stepsOf(server), call);
    return steps.length === 0 ? undefined : new CallPolicies(steps, call, servicesFor(target), params);
  }

  private constructor(steps: Step[], call: Call, services: Services, params: JsonObject) {
    super(steps, call, services);
    this.#original = call;
    this.#params = params;
  }

  /** The arguments before any policy changed them. */
  get givenArguments(): JsonObject {
    return this.#original.args;
  }

  /** Runs the pre-call hooks. Gives the request's own `params` object if none of them changed it. */
  async request(memory: Lease): Promise<{ deny: Denial } | { params: JsonObject }> {
    const verdict = await this.before(memory);
    if ("deny" in verdict) return verdict;
    const { method, args, inputResponses } = verdict.call;
    const changes = {
      args: args === this.#original.args ? undefined : args,
      inputResponses: inputResponses === this.#original.inputResponses ? undefined : inputResponses,
    };
    return { params: withChanges(method, this.#params, changes) };
  }
}
