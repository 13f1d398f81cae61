import { getRequestListener } from "@hono/node-server";
import { listen } from "../loopback.ts";
import type { Stack } from "../stack.ts";
import { UserError } from "../user-error.ts";
import { demoConfig, type SampleUrls, SERVER, TENANT } from "./config.ts";
import { notes } from "./notes.ts";
import { calc, counter, type FetchHandler } from "./upstreams.ts";

const URLS_FILE = "demo-upstreams.json";
const TOKEN_SECONDS = 30 * 24 * 60 * 60;

export interface Demo {
  endpoint: string;
  token: string;
}

/** Starts the sample upstreams, which live as long as `resources`, and sets up the tenant that uses them. */
export async function startDemo(stack: Stack, resources: AsyncDisposableStack): Promise<Demo> {
  const former: Partial<SampleUrls> = JSON.parse(stack.folder.read(URLS_FILE) ?? "{}");
  const urls = {
    counter: await serveSample(counter(), former.counter, resources),
    calc: await serveSample(calc(), former.calc, resources),
    notes: await serveSample(notes(), former.notes, resources),
  };

  const stored = await callApi<{ upstreams?: Record<string, { url: string }> }>(stack, "GET", "/config");
  if (!stored) await callApi(stack, "PUT", "/config?wait=true", demoConfig(urls));
  for (const name of ["counter", "calc", "notes"] as const) {
    const upstream = stored?.upstreams?.[name];
    const moved = upstream && upstream.url === former[name] && upstream.url !== urls[name];
    if (moved) await callApi(stack, "PUT", `/upstreams/${name}?wait=true`, { ...upstream, url: urls[name] });
  }
  stack.folder.write(URLS_FILE, JSON.stringify(urls));

  const claims = { subject: "demo", expiresInSeconds: TOKEN_SECONDS };
  const minted = await callApi<{ token: string }>(stack, "POST", "/tokens", claims);
  if (!minted) throw new Error("The demo tenant is gone.");
  return { endpoint: `${stack.url}/t/${TENANT}/servers/${SERVER}/mcp`, token: minted.token };
}

/** Keeps the port of the last run, unless something else has taken it since. */
async function serveSample(
  handler: FetchHandler,
  formerUrl: string | undefined,
  resources: AsyncDisposableStack,
): Promise<string> {
  const listener = getRequestListener(handler, { overrideGlobalObjects: false });
  const formerPort = formerUrl ? Number(new URL(formerUrl).port) : 0;
  const server = await listen(listener, formerPort).catch(() => listen(listener));
  resources.defer(server.close);
  return `${server.origin}/mcp`;
}

/** Goes through Miniflare, as the port is not open yet. Reading what does not exist gives undefined. */
async function callApi<T>(stack: Stack, method: string, path: string, body?: object): Promise<T | undefined> {
  const response = await stack.miniflare.dispatchFetch(`${stack.url}/api/v1/tenants/${TENANT}${path}`, {
    method,
    headers: { Authorization: `Bearer ${stack.adminToken}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  if (response.ok) return JSON.parse(text);
  if (response.status === 404 && method === "GET") return undefined;
  throw new UserError(
    `The demo could not be set up; --no-demo skips it. ${method} ${path} answered: ${text}`,
  );
}
