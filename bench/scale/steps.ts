import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { VERSION_2026 } from "../../src/protocol/versions.ts";
import type { Gateway } from "../rig/gateway.ts";
import { post, resultOf } from "../rig/messages.ts";
import { PER_UPSTREAM, serverOf, upstreamsOf } from "./tenant.ts";

const CHECK_EVERY_MS = 100;
const HOUR_MS = 3_600_000;
/** An isolate takes up to a second to notice a head. */
const HEAD_NOTICED_MS = 2000;

export interface Scene {
  gateway: Gateway;
  upstreamOrigin: string;
  upstreams: number;
  editions: Map<string, number>;
  /** Of the subject who is granted everything. */
  token: string;
}

type Tool = { description: string };

export interface Step {
  name: string;
  run(scene: Scene): Promise<unknown>;
  /** Not measured. */
  check?(scene: Scene): Promise<void>;
  mostKvWrites?: number;
}

/** Goes past the Workers, so that it is not counted. */
async function sql({ gateway }: Scene, statement: string): Promise<unknown> {
  const { rows } = await gateway.stack.database.transaction((session) => session.query(statement, []));
  return rows[0]?.[0];
}

/** Waits until nothing is left to poll, publish or record. */
export async function comeToRest(scene: Scene): Promise<void> {
  const busy = `
    select exists (select from upstreams where state = 'unknown')
        or exists (select from tenants where sequence > published_sequence)`;
  while ((await sql(scene, busy)) === "t") await sleep(CHECK_EVERY_MS);
  assert.equal(await sql(scene, "select error from upstreams where state <> 'up'"), undefined);
}

/** Asks the Scheduler itself, which alone knows of polls that change nothing, so that no query is counted. */
async function pollsEnded(scene: Scene): Promise<void> {
  const { gateway, upstreams } = scene;
  const objects = await gateway.stack.miniflare.getDurableObjectNamespace("SCHEDULER", "postern-control");
  const scheduler = objects.getByName("gateway") as unknown as {
    isAnyClaimed(tenant: string, names: string[]): Promise<boolean>;
  };
  const tenant = String(await sql(scene, "select name from tenants"));
  const names = Array.from({ length: upstreams }, (_, index) => `u${index}`);
  while (await scheduler.isAnyClaimed(tenant, names)) await sleep(CHECK_EVERY_MS);
}

async function toolsOf({ gateway }: Scene, token: string): Promise<Tool[]> {
  const tools: Tool[] = [];
  let cursor: unknown;
  do {
    const response = await fetch(
      gateway.endpoint("main"),
      post(VERSION_2026, token, "tools/list", { cursor }),
    );
    const page = resultOf(await response.text());
    tools.push(...(page.tools as Tool[]));
    cursor = page.nextCursor;
  } while (cursor);
  return tools;
}

/** In order: each builds on the tenant that the last one left. */
export const STEPS: Step[] = [
  {
    name: "First poll round",
    run: (scene) =>
      scene.gateway.api("PUT", "/config?wait=true", {
        upstreams: upstreamsOf(scene.upstreamOrigin, scene.upstreams),
      }),
  },
  {
    name: "Full publication",
    run: (scene) => scene.gateway.api("PUT", "/servers/main", serverOf(scene.upstreams)),
  },
  {
    name: "Cold list of every tool",
    async run(scene): Promise<void> {
      assert.equal((await toolsOf(scene, scene.token)).length, scene.upstreams * PER_UPSTREAM);
    },
    mostKvWrites: 0,
  },
  {
    name: "Unchanged poll round",
    async run(scene): Promise<void> {
      await scene.gateway.stack.tick(new Date(Date.now() + HOUR_MS));
      await pollsEnded(scene);
    },
    mostKvWrites: 0,
  },
  {
    name: "One more subject",
    run(scene): Promise<unknown> {
      const grant = { to: ["sub:newcomer"], access: { tools: ["u0/u0_tool0"] } };
      return scene.gateway.api("PUT", "/servers/main", serverOf(scene.upstreams, [grant]));
    },
    mostKvWrites: 5,
  },
  {
    name: "One changed tool",
    run(scene): Promise<unknown> {
      scene.editions.set("u0", 1);
      return scene.gateway.api("POST", "/upstreams/u0/refresh");
    },
    async check(scene): Promise<void> {
      await sleep(HEAD_NOTICED_MS);
      const [tool, ...others] = await toolsOf(scene, await scene.gateway.token({ subject: "newcomer" }));
      assert.match(String(tool?.description), /^Edition 1/);
      assert.equal(others.length, 0);
    },
  },
];
