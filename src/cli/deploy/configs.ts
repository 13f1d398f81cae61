import { dirname, resolve } from "node:path";
import { experimental_readRawConfig, type Unstable_RawConfig } from "wrangler";
import { projectPath } from "../../local/root.ts";
import { DEFAULT_NAME, nameIn } from "./names.ts";
import type { Settings } from "./settings.ts";

export type WorkerConfig = Unstable_RawConfig & { name: string };
export type Role = "control" | "edge";

export interface Configs extends Record<Role, WorkerConfig> {
  /** It has no role: no settings, bindings or secrets. */
  sandbox: WorkerConfig;
  /** The edge Worker's custom domain. It is kept from wrangler, which would attach it over a DNS record. */
  domain: string | undefined;
}

/** The Workers that have bindings and secrets. */
export const ROLES: Role[] = ["control", "edge"];

/** The wrangler.toml files with the gateway's name and settings, in a form that works from any folder. */
export function readConfigs(settings: Settings, gateway = DEFAULT_NAME): Configs {
  const read = (file: string): WorkerConfig => renamed(readConfig(file), gateway);
  const { domain, auditDays, sessionIdleSeconds, analyticsDataset: dataset, clientCertificates } = settings;
  const control = withCertificates(read("workers/control/wrangler.toml"), clientCertificates);
  const edge = withCertificates(read("wrangler.toml"), clientCertificates);
  if (auditDays) control.vars = { ...control.vars, POSTERN_AUDIT_DAYS: String(auditDays) };
  if (sessionIdleSeconds)
    edge.vars = { ...edge.vars, POSTERN_SESSION_IDLE_SECONDS: String(sessionIdleSeconds) };
  if (dataset) edge.analytics_engine_datasets = [{ binding: "CALL_ANALYTICS", dataset }];
  if (domain) edge.workers_dev = false;
  return { control, sandbox: read("workers/sandbox/wrangler.toml"), edge, domain };
}

function readConfig(file: string): WorkerConfig {
  const path = projectPath(file);
  const { rawConfig } = experimental_readRawConfig({ config: path });
  const { name, main, build } = rawConfig;
  if (!name || !main) throw new Error(`${path} needs a name and a main.`);
  return {
    ...rawConfig,
    name,
    main: resolve(dirname(path), main),
    build: build && { command: build.command, cwd: projectPath() },
  };
}

/** The keys of a wrangler.toml, at any depth, whose value is the name of a Worker or a queue. */
const REFERENCES = new Set(["service", "script_name", "queue", "dead_letter_queue"]);

function renamed(config: WorkerConfig, gateway: string): WorkerConfig {
  const copy = JSON.parse(JSON.stringify(config), (key, value) =>
    REFERENCES.has(key) ? nameIn(gateway, value) : value,
  );
  return { ...copy, name: nameIn(gateway, config.name) };
}

function withCertificates(config: WorkerConfig, certificates: Settings["clientCertificates"]): WorkerConfig {
  if (certificates.length === 0) return config;
  const given = certificates.flatMap(({ binding, tenants }) =>
    tenants.map((tenant) => `${tenant}:${binding}`),
  );
  return {
    ...config,
    mtls_certificates: certificates.map(({ binding, certificateId }) => ({
      binding,
      certificate_id: certificateId,
    })),
    vars: { ...config.vars, POSTERN_CLIENT_CERTIFICATES: given.join(",") },
  };
}

export function queuesOf(configs: Configs): string[] {
  const ends = ROLES.flatMap((role) => {
    const { producers = [], consumers = [] } = configs[role].queues ?? {};
    return [...producers, ...consumers];
  });
  return [...new Set(ends.flatMap(({ queue }) => queue ?? []))];
}

/** The title of each KV binding's namespace. A binding of one name is one namespace for both Workers. */
export function namespacesOf(configs: Configs): Map<string, string> {
  const bindings = ROLES.flatMap((role) => configs[role].kv_namespaces ?? []);
  return new Map(bindings.map(({ binding }) => [binding, `${configs.edge.name}-${binding.toLowerCase()}`]));
}

/** Without an id, wrangler would make each Worker a namespace of its own. */
export function withNamespaces(config: WorkerConfig, ids: Map<string, string>): WorkerConfig {
  const bound = config.kv_namespaces?.map((entry: { binding: string }) => ({
    ...entry,
    id: ids.get(entry.binding),
  }));
  return { ...config, kv_namespaces: bound };
}
