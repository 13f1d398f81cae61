import { readFileSync, writeFileSync } from "node:fs";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { onTestFinished } from "vitest";
import { WranglerFailure } from "../../src/cli/deploy/wrangler.ts";
import { listen } from "../../src/local/loopback.ts";

const TOKEN = "the-cloudflare-token";

/**
 * Stands in for wrangler, the API at `apiUrl` and the account behind both, with the words that wrangler's source
 * uses. `fault(index, command)` may answer "before" or "after" to fail that call before or after it takes effect.
 */
export async function fakeCloudflare() {
  const state = {
    accounts: [{ id: "account" }],
    subdomain: "acme",
    namespaces: [],
    queues: new Set(),
    workers: new Map(),
    /** The name of the Worker that each custom domain points to. */
    domains: new Map(),
    dnsRecords: new Set(),
    /** What Cloudflare answers to any upload, if it refuses them. */
    uploadError: undefined,
  };
  const cloud = Object.assign(state, { calls: [], fault: (_index, _command) => undefined, wrangler });
  const { origin, close } = await listen(
    getRequestListener(apiOf(cloud).fetch, { overrideGlobalObjects: false }),
  );
  onTestFinished(close);
  cloud.apiUrl = origin;

  async function wrangler(call) {
    const flags = call.args.findIndex((arg) => arg.startsWith("--"));
    const command = call.args.slice(0, flags).join(" ");
    const fault = cloud.fault(cloud.calls.length, command);
    cloud.calls.push({ command, ...call });
    if (fault === "before") throw new WranglerFailure(call.args, "fetch failed");
    const output = answer(command, call);
    if (fault === "after") throw new WranglerFailure(call.args, "fetch failed");
    return output;
  }

  function answer(command, { args, env }) {
    const fileOf = (flag) => JSON.parse(readFileSync(args[args.indexOf(flag) + 1], "utf8"));
    const config = fileOf("--config");
    const worker = state.workers.get(config.name);
    const name = command.split(" ").at(-1);
    function check(condition, message) {
      if (!condition) throw new WranglerFailure(args, message);
    }

    if (command === "auth token") return JSON.stringify({ type: "oauth", token: TOKEN });
    if (command === "whoami") return JSON.stringify({ accounts: state.accounts });
    if (command === "kv namespace list") return JSON.stringify(state.namespaces);
    if (command === "secret list") {
      check(worker, `Worker "${config.name}" not found.`);
      return JSON.stringify(Object.keys(worker.secrets).map((name) => ({ name, type: "secret_text" })));
    }
    if (command.startsWith("kv namespace create")) {
      check(!state.namespaces.some(({ title }) => title === name), "already exists");
      state.namespaces.push({ id: crypto.randomUUID(), title: name });
    } else if (command.startsWith("queues info")) {
      check(state.queues.has(name), `Queue "${name}" does not exist.`);
    } else if (command.startsWith("queues create")) {
      check(!state.queues.has(name), "already exists");
      state.queues.add(name);
    } else {
      check(command === "deploy", `Unknown command: ${command}`);
      check(!state.uploadError, state.uploadError);
      for (const { queue } of Object.values(config.queues ?? {}).flat())
        check(state.queues.has(queue), `No queue ${queue}`);
      for (const target of targetsOf(config)) check(state.workers.has(target), `No Worker ${target}`);
      for (const { class_name, script_name } of config.durable_objects?.bindings ?? []) {
        const holder = script_name ? state.workers.get(script_name).config : config;
        check(classesOf(holder).includes(class_name), `No class ${class_name} in ${holder.name}`);
      }
      // Wrangler sends only the migrations after the tag that the Worker has, so an edited one never runs.
      const applied = worker?.config.migrations ?? [];
      check(
        JSON.stringify(config.migrations?.slice(0, applied.length) ?? []) === JSON.stringify(applied),
        "An applied migration differs",
      );
      const secrets = { ...worker?.secrets, ...fileOf("--secrets-file") };
      state.workers.set(config.name, { config, secrets, uploads: (worker?.uploads ?? 0) + 1 });
      // Away from a terminal, wrangler asks nothing before it attaches a custom domain.
      for (const { pattern } of config.routes ?? []) attach(state, config.name, pattern);
      const entries = [{ type: "wrangler-session" }, { type: "deploy" }];
      writeFileSync(
        env.WRANGLER_OUTPUT_FILE_PATH,
        entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""),
      );
    }
    return "";
  }
  return cloud;
}

function attach({ domains, dnsRecords }, worker, hostname) {
  for (const [other, holder] of domains) if (holder === worker) domains.delete(other);
  dnsRecords.delete(hostname);
  domains.set(hostname, worker);
}

function apiOf(cloud) {
  const ok = (result) => Response.json({ success: true, errors: [], result });
  const refuse = (code, message) =>
    Response.json({ success: false, errors: [{ code, message }] }, { status: 400 });
  const workerOf = (c) => cloud.workers.get(c.req.param("name"));
  const api = new Hono().basePath("/accounts/account/workers");

  api.use(async (c, next) => {
    const command = `${c.req.method} ${c.req.path}`;
    const fault = cloud.fault(cloud.calls.length, command);
    cloud.calls.push({ command, args: [] });
    if (c.req.header("authorization") !== `Bearer ${TOKEN}`) return refuse(10000, "Authentication error");
    if (fault !== "before") await next();
    if (fault) c.res = new Response("Bad gateway", { status: 502 });
  });
  api.get("/subdomain", () =>
    cloud.subdomain ? ok({ subdomain: cloud.subdomain }) : refuse(10007, "Not found"),
  );
  api.get("/domains", (c) => {
    const all = Array.from(cloud.domains, ([hostname, service]) => ({ hostname, service }));
    return ok(
      all.filter((domain) => Object.entries(c.req.query()).every(([key, value]) => domain[key] === value)),
    );
  });
  api.use("/scripts/:name/*", async (c, next) => (workerOf(c) ? next() : refuse(10007, "Not found")));
  api.get("/scripts/:name/settings", (c) => {
    const vars = Object.entries(workerOf(c).config.vars ?? {});
    return ok({ bindings: vars.map(([name, text]) => ({ name, text, type: "plain_text" })) });
  });
  api.get("/scripts/:name/deployments", (c) =>
    ok({ deployments: [{ versions: workerOf(c).split ?? [100] }] }),
  );
  api.get("/scripts/:name/subdomain", (c) => ok({ enabled: workerOf(c).config.workers_dev !== false }));
  api.post("/scripts/:name/domains/changeset", async (c) =>
    ok({ conflicting: (await c.req.json()).filter(({ hostname }) => cloud.dnsRecords.has(hostname)) }),
  );
  api.put("/scripts/:name/domains/records", async (c) => {
    const { origins, override_existing_dns_record, override_existing_origin } = await c.req.json();
    const [{ hostname }] = origins;
    if (cloud.dnsRecords.has(hostname) && !override_existing_dns_record)
      return refuse(100117, `Hostname '${hostname}' already has externally managed DNS records.`);
    if (cloud.domains.has(hostname) && !override_existing_origin) return refuse(1, "The hostname is in use.");
    attach(cloud, c.req.param("name"), hostname);
    return ok(null);
  });
  return api;
}

function classesOf({ migrations = [] }) {
  return migrations.flatMap((migration) => migration.new_sqlite_classes ?? []);
}

/** The other Workers that this one binds to. */
function targetsOf({ name, services = [], durable_objects }) {
  const objects = durable_objects?.bindings ?? [];
  return [...services.map(({ service }) => service), ...objects.map(({ script_name }) => script_name)].filter(
    (target) => target && target !== name,
  );
}
