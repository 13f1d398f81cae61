import { migrate } from "../../local/database/migrate.ts";
import { readSealedKeys } from "../../local/database/sealed-keys.ts";
import type { Database } from "../../local/database/types.ts";
import { EXIT, Failure } from "../failure.ts";
import { progress } from "../terminal.ts";
import type { Account } from "./account.ts";
import type { HazardName } from "./allow.ts";
import { type Configs, namespacesOf, queuesOf, withNamespaces } from "./configs.ts";
import { droppedBindingWarnings, refuseHazards } from "./hazards.ts";
import { type KeyStore, missingSecrets, staleCopyWarnings } from "./keys.ts";
import { recordOwner } from "./owner.ts";
import { survey } from "./survey.ts";

export interface Target {
  account: Account;
  database: Database;
  databaseUrl: string;
  keys: KeyStore;
  env: NodeJS.ProcessEnv;
  allow: HazardName[];
}

export interface Deployment {
  origin: string;
  migrations: string[];
  /** The names of the secrets that each Worker lacked and was given. */
  secretsSet: Record<string, string[]>;
  warnings: string[];
}

/** The steps of `deploy`, for people. */
export function planOf(configs: Configs): string[] {
  const { control, sandbox, edge, domain } = configs;
  return [
    "Read what is deployed, and stop if going on would do harm that --allow does not name.",
    `Record in the database at DATABASE_URL that it belongs to ${edge.name}.`,
    ...Array.from(
      namespacesOf(configs).values(),
      (title) => `Create the KV namespace ${title}, unless it exists.`,
    ),
    ...queuesOf(configs).map((queue) => `Create the queue ${queue}, unless it exists.`),
    "Migrate the database.",
    `Deploy ${control.name}, with POSTERN_ORIGIN, and with POSTERN_KEYRING, POSTERN_ADMIN_TOKEN and DATABASE_URL unless it has them.`,
    `Deploy ${sandbox.name}, with no bindings or secrets.`,
    `Deploy ${edge.name} to ${domain ?? "workers.dev"}, with the same POSTERN_KEYRING unless it has one.`,
    "Check health.",
  ];
}

/** Gives each Worker's size. */
export async function buildAll(
  { control, sandbox, edge }: Configs,
  account: Account,
): Promise<Record<string, string>> {
  const sizes: Record<string, string> = {};
  for (const worker of [control, sandbox, edge]) {
    sizes[worker.name] = await progress(`Building ${worker.name}`, () => account.build(worker));
  }
  return sizes;
}

/**
 * Nothing is changed until the hazards and the keys are settled, and every later step can be repeated.
 * Each Worker gets exactly one new version, so that `wrangler rollback` returns to the deploy before.
 */
export async function deploy(configs: Configs, target: Target): Promise<Deployment> {
  const { account, database, databaseUrl, keys, env, allow } = target;
  const { control, sandbox, edge, domain } = configs;
  refuseRenaming(env);
  const api = await account.api(control, env);
  const found = await progress("Reading what is deployed", () => survey(configs, { account, api, database }));
  refuseHazards(configs, found, allow);

  const none = new Set<string>();
  const deployed = {
    secretNames: {
      control: found.workers.control?.secretNames ?? none,
      edge: found.workers.edge?.secretNames ?? none,
    },
    tenants: await readSealedKeys(database),
  };
  const secrets = await missingSecrets(deployed, keys, databaseUrl);
  const warnings = [...(await staleCopyWarnings(deployed, keys)), ...droppedBindingWarnings(configs, found)];
  const origin = domain ? `https://${domain}` : found.workersDevOrigin;

  await recordOwner(database, found.gateway, found.owner);
  const ids = await progress("Providing KV and queues", () => provide(configs, account));
  const migrations = await progress("Migrating the database", () => migrate(database));
  await progress(`Deploying ${control.name}`, () =>
    account.deploy(withNamespaces(control, ids), { ...secrets.control, POSTERN_ORIGIN: origin }),
  );
  await progress(`Deploying ${sandbox.name}`, () => account.deploy(sandbox, {}));
  // Last, since it binds to the others, which must exist by then.
  await progress(`Deploying ${edge.name}`, () => account.deploy(withNamespaces(edge, ids), secrets.edge));
  if (domain && found.domainHolder !== edge.name) {
    const overrides = { dnsRecord: allow.includes("dns"), otherWorker: allow.includes("domain") };
    await progress(`Attaching ${domain}`, () => api.attach(edge.name, domain, overrides));
  }

  const secretsSet = { [control.name]: Object.keys(secrets.control), [edge.name]: Object.keys(secrets.edge) };
  return { origin, migrations, secretsSet, warnings };
}

/** With either variable wrangler renames what it deploys. The first would put all the Workers under one name. */
function refuseRenaming(env: NodeJS.ProcessEnv): void {
  const variable = ["WRANGLER_CI_OVERRIDE_NAME", "CLOUDFLARE_ENV"].find((name) => env[name]);
  if (variable) throw new Failure(`Unset ${variable}: wrangler would rename the Workers.`, EXIT.usage);
}

/** Gives the namespace id of each KV binding. */
async function provide(configs: Configs, account: Account): Promise<Map<string, string>> {
  const ids = new Map<string, string>();
  for (const [binding, title] of namespacesOf(configs)) {
    ids.set(binding, await account.ensureNamespace(configs.control, title));
  }
  for (const queue of queuesOf(configs)) await account.ensureQueue(configs.control, queue);
  return ids;
}
