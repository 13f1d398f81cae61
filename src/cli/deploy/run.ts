import { join } from "node:path";
import { DataFolder } from "../../local/data-folder.ts";
import { openServer } from "../../local/database/server.ts";
import { EXIT, Failure } from "../failure.ts";
import { note, type OutputOptions, progress, report, warn } from "../terminal.ts";
import { Account } from "./account.ts";
import type { HazardName } from "./allow.ts";
import { type Configs, readConfigs } from "./configs.ts";
import { buildAll, deploy, planOf } from "./deploy.ts";
import { checkHealth } from "./health.ts";
import { keyStore } from "./key-store.ts";
import { keyFolderOf } from "./names.ts";
import { readSettings } from "./settings.ts";
import { runWrangler, WranglerFailure } from "./wrangler.ts";

export interface DeployOptions extends OutputOptions {
  name: string;
  dryRun?: boolean;
  settings?: string;
  allow?: HazardName[];
  dataDir: string;
}

export async function runDeploy(options: DeployOptions): Promise<void> {
  const configs = readConfigs(await readSettings(options.settings, options.name), options.name);
  using account = new Account(runWrangler);
  try {
    await (options.dryRun ? rehearse : perform)(configs, account, options);
  } catch (error) {
    if (error instanceof WranglerFailure) error.output.trim().split("\n").forEach(note);
    throw error;
  }
}

async function rehearse(configs: Configs, account: Account, options: DeployOptions): Promise<void> {
  const sizes = await buildAll(configs, account);
  const plan = planOf(configs);
  report(options, { sizes, plan }, [
    ...Object.entries(sizes).map(([name, size]) => `Built ${name}: ${size}`),
    "",
    "A deploy would:",
    ...plan.map((step, index) => `  ${index + 1}. ${step}`),
  ]);
}

async function perform(configs: Configs, account: Account, options: DeployOptions): Promise<void> {
  const databaseUrl = process.env.DATABASE_URL?.trim();
  if (!databaseUrl)
    throw new Failure("Set DATABASE_URL to the Neon database's connection string.", EXIT.usage);
  using folder = new DataFolder(join(options.dataDir, keyFolderOf(options.name)));
  const keys = keyStore(folder, process.env);

  await buildAll(configs, account);
  const database = await openServer(databaseUrl);
  const target = { account, database, databaseUrl, keys, env: process.env, allow: options.allow ?? [] };
  const deployment = await deploy(configs, target).finally(database.close);
  const { origin, migrations, secretsSet } = deployment;
  const unchecked = await progress(`Checking ${origin}`, () =>
    checkHealth(origin, keys.find("POSTERN_ADMIN_TOKEN")),
  );

  const warnings = [...deployment.warnings, ...unchecked];
  warn(warnings);
  report(options, { ...deployment, warnings }, [
    ...migrations.map((name) => `Applied ${name}`),
    ...Object.entries(secretsSet).map(
      ([name, set]) => `Secrets given to ${name}: ${set.join(", ") || "none; it keeps its own"}`,
    ),
    `Postern is deployed at ${origin}`,
  ]);
}
