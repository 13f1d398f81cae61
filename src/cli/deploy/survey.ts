import { isMigrated } from "../../local/database/migrate.ts";
import type { Database } from "../../local/database/types.ts";
import type { Account } from "./account.ts";
import type { Binding, CloudflareApi, CustomDomain } from "./cloudflare-api.ts";
import { type Configs, namespacesOf, queuesOf, type Role, type WorkerConfig } from "./configs.ts";
import { DEFAULT_NAME } from "./names.ts";
import { isSameOwner, type Owner, readOwner } from "./owner.ts";

export interface DeployedWorker {
  secretNames: Set<string>;
  bindings: Binding[];
  /** A gradual deployment is under way. */
  isSplit: boolean;
}

/** What a deploy finds in the account and the database, before it changes either. */
export interface Survey {
  workers: Record<Role | "sandbox", DeployedWorker | undefined>;
  workersDevOrigin: string;
  /** The edge Worker's custom domains. */
  attached: string[];
  isOnWorkersDev: boolean;
  /** The Worker that the domain of the settings points to, if any. */
  domainHolder: string | undefined;
  /** False also where it cannot be known yet: Cloudflare answers only for a Worker that exists. */
  hasDnsConflict: boolean;
  isMigrated: boolean;
  /** The gateway that is being deployed, and the one that the database records as its own. */
  gateway: Owner;
  owner: Owner | undefined;
  /** The queues and KV namespaces that have the names of this gateway's, though no deploy of it made them. */
  foreignStores: string[];
}

interface Sources {
  account: Account;
  api: CloudflareApi;
  database: Database;
}

export async function survey(configs: Configs, sources: Sources): Promise<Survey> {
  const { api, database } = sources;
  const { domain, edge } = configs;
  const workers = {
    control: await readWorker(configs.control, sources),
    sandbox: await readWorker(configs.sandbox, sources),
    edge: await readWorker(edge, sources),
  };
  const attached = await api.domains({ service: edge.name });
  const holders: CustomDomain[] = domain ? await api.domains({ hostname: domain }) : [];
  const domainHolder = holders.find(({ hostname }) => hostname === domain)?.service;
  const isDeployed = workers.edge !== undefined;
  const gateway = { name: edge.name, accountId: api.accountId };
  const owner = await readOwner(database);
  // A deploy records the owner before it creates anything. What is named postern-... is taken for Postern's.
  const isNewName = edge.name !== DEFAULT_NAME && !workers.control && !isSameOwner(owner, gateway);
  return {
    workers,
    workersDevOrigin: `https://${edge.name}.${await api.subdomain()}.workers.dev`,
    attached: attached.map(({ hostname }) => hostname),
    isOnWorkersDev: isDeployed && (await api.isOnWorkersDev(edge.name)),
    domainHolder,
    hasDnsConflict:
      isDeployed && domain !== undefined && !domainHolder && (await api.hasDnsConflict(edge.name, domain)),
    isMigrated: await isMigrated(database),
    gateway,
    owner,
    foreignStores: isNewName ? await existingStores(configs, sources.account) : [],
  };
}

async function existingStores(configs: Configs, account: Account): Promise<string[]> {
  const existing: string[] = [];
  for (const title of namespacesOf(configs).values()) {
    if (await account.findNamespace(configs.control, title)) existing.push(`the KV namespace ${title}`);
  }
  for (const queue of queuesOf(configs)) {
    if (await account.hasQueue(configs.control, queue)) existing.push(`the queue ${queue}`);
  }
  return existing;
}

async function readWorker(
  config: WorkerConfig,
  { account, api }: Sources,
): Promise<DeployedWorker | undefined> {
  const secretNames = await account.secretNames(config);
  if (!secretNames) return undefined;
  return { secretNames, bindings: await api.bindings(config.name), isSplit: await api.isSplit(config.name) };
}
