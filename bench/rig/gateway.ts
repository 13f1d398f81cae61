import assert from "node:assert/strict";
import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { BuiltWorker } from "../../src/local/build.ts";
import { type Stack, type StackOptions, startStack } from "../../src/local/stack.ts";
import { type Running, withWorkerd } from "./processes.ts";

/** The whole product. The tenant is `bench`, unless another is named. */
export interface Gateway extends Running {
  stack: Stack;
  endpoint(server: string, tenant?: string): string;
  /** Calls a path under the tenant in the management API, and throws on a refusal. */
  api<Answer>(method: string, path: string, body?: object, tenant?: string): Promise<Answer>;
  token(claims: object, tenant?: string): Promise<string>;
}

export function bundleOf(worker: BuiltWorker): string {
  assert("script" in worker && typeof worker.script === "string", "The Worker is not one script.");
  return worker.script;
}

export function temporaryFolder(): ReturnType<typeof mkdtempDisposable> {
  return mkdtempDisposable(join(tmpdir(), "postern-bench-"));
}

/** Starts what `npm start` does. Without a `dataDir`, its state lasts only as long as it runs. */
export async function startGateway(options: Partial<StackOptions> = {}): Promise<Gateway> {
  await using starting = new AsyncDisposableStack();
  const dataDir = options.dataDir ?? starting.use(await temporaryFolder()).path;
  const [stack, pid] = await withWorkerd(() => startStack({ port: 0, ...options, dataDir }));
  starting.defer(() => stack.stop());
  const resources = starting.move();

  async function api<Answer>(method: string, path: string, body?: object, tenant = "bench"): Promise<Answer> {
    const response = await fetch(`${stack.url}/api/v1/tenants/${tenant}${path}`, {
      method,
      headers: {
        authorization: `Bearer ${stack.adminToken}`,
        "content-type": "application/json",
        connection: "close",
      },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return (await response.json()) as Answer;
  }

  return {
    origin: stack.url,
    pid,
    stack,
    endpoint: (server, tenant = "bench") => `${stack.url}/t/${tenant}/servers/${server}/mcp`,
    api,
    token: async (claims, tenant) => (await api<{ token: string }>("POST", "/tokens", claims, tenant)).token,
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}
