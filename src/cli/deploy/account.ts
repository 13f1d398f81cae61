import { mkdtempSync, rmSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { STOP_SIGNALS } from "../../local/supervisor.ts";
import { EXIT, Failure } from "../failure.ts";
import { CloudflareApi, type Login } from "./cloudflare-api.ts";
import type { WorkerConfig } from "./configs.ts";
import { type Wrangler, type WranglerCall, WranglerFailure } from "./wrangler.ts";

/** A Cloudflare account, as far as a deploy needs it. Every wrangler call is in this file. */
export class Account implements Disposable {
  readonly #wrangler: Wrangler;
  /** Only its owner can read it. Secrets reach wrangler through a file in it. */
  readonly #folder = mkdtempSync(join(tmpdir(), "postern-deploy-"));

  constructor(wrangler: Wrangler) {
    this.#wrangler = wrangler;
    for (const signal of STOP_SIGNALS) process.once(signal, this.#abandon);
  }

  /** Needs no account or network. Gives the size as wrangler words it. */
  async build(worker: WorkerConfig): Promise<string> {
    const output = await this.#run(worker, { args: ["deploy", "--dry-run"] });
    return /Total Upload: (.*)/.exec(output)?.[1] ?? "unknown size";
  }

  /** Cloudflare's API, with the login and the account that wrangler uses. */
  async api(worker: WorkerConfig, env: NodeJS.ProcessEnv): Promise<CloudflareApi> {
    // Wrangler would otherwise copy what it prints, the token, into its log file.
    const call = { args: ["auth", "token", "--json"], env: { WRANGLER_WRITE_LOGS: "false" } };
    const login: Login = JSON.parse(await this.#run(worker, call));
    const accountId = env.CLOUDFLARE_ACCOUNT_ID || (await this.#onlyAccount(worker));
    return new CloudflareApi(accountId, login, env.CLOUDFLARE_API_BASE_URL);
  }

  /** Values cannot be read back. Undefined if the Worker does not exist; any other failure stops the deploy. */
  async secretNames(worker: WorkerConfig): Promise<Set<string> | undefined> {
    const call = this.#run(worker, { args: ["secret", "list", "--format", "json"] });
    const listing = await unless(`Worker "${worker.name}" not found`, call);
    if (listing === undefined) return undefined;
    const secrets: { name: string }[] = JSON.parse(listing);
    return new Set(secrets.map(({ name }) => name));
  }

  async findNamespace(worker: WorkerConfig, title: string): Promise<string | undefined> {
    const listing = await this.#run(worker, { args: ["kv", "namespace", "list"] });
    const namespaces: { id: string; title: string }[] = JSON.parse(listing);
    return namespaces.find((namespace) => namespace.title === title)?.id;
  }

  /** Gives the namespace's id. */
  async ensureNamespace(worker: WorkerConfig, title: string): Promise<string> {
    const existing = await this.findNamespace(worker, title);
    if (existing) return existing;
    await this.#run(worker, { args: ["kv", "namespace", "create", title, "--update-config=false"] });
    const created = await this.findNamespace(worker, title);
    if (!created)
      throw new Failure(`The KV namespace ${title} was created but is not listed yet. Deploy again.`);
    return created;
  }

  async hasQueue(worker: WorkerConfig, queue: string): Promise<boolean> {
    const call = this.#run(worker, { args: ["queues", "info", queue] });
    return (await unless(`Queue "${queue}" does not exist`, call)) !== undefined;
  }

  async ensureQueue(worker: WorkerConfig, queue: string): Promise<void> {
    if (!(await this.hasQueue(worker, queue))) await this.#run(worker, { args: ["queues", "create", queue] });
  }

  /** Code and secrets go up as one version, and secrets that are left out stay. */
  async deploy(worker: WorkerConfig, secrets: Record<string, string>): Promise<void> {
    const secretsFile = join(this.#folder, "secrets.json");
    const outputFile = join(this.#folder, `${worker.name}.ndjson`);
    await writeFile(secretsFile, JSON.stringify(secrets), { mode: 0o600 });
    const env = { WRANGLER_OUTPUT_FILE_PATH: outputFile };
    await this.#run(worker, { args: ["deploy", "--secrets-file", secretsFile], env });

    const lines = (await readFile(outputFile, "utf8")).trim().split("\n");
    const entries: { type: string }[] = lines.map((line) => JSON.parse(line));
    if (!entries.some(({ type }) => type === "deploy"))
      throw new Failure(`Wrangler declined to deploy ${worker.name}. See its deployments in the dashboard.`);
  }

  [Symbol.dispose](): void {
    for (const signal of STOP_SIGNALS) process.off(signal, this.#abandon);
    rmSync(this.#folder, { recursive: true, force: true });
  }

  readonly #abandon = (signal: NodeJS.Signals): void => {
    this[Symbol.dispose]();
    process.exit(128 + constants.signals[signal]);
  };

  async #onlyAccount(worker: WorkerConfig): Promise<string> {
    const user: { accounts: { id: string }[] } = JSON.parse(
      await this.#run(worker, { args: ["whoami", "--json"] }),
    );
    const [account, another] = user.accounts;
    if (account && !another) return account.id;
    throw new Failure(
      `The login has ${user.accounts.length} accounts. Set CLOUDFLARE_ACCOUNT_ID.`,
      EXIT.usage,
    );
  }

  /** Naming a config also keeps wrangler from using one that it finds in the operator's project. */
  async #run(worker: WorkerConfig, call: WranglerCall): Promise<string> {
    const config = join(this.#folder, `${worker.name}.json`);
    await writeFile(config, JSON.stringify(worker));
    return await this.#wrangler({ ...call, args: [...call.args, "--config", config] });
  }
}

/** Wrangler exits with 1 whatever went wrong, so only its words tell that something is merely absent. */
async function unless(absence: string, call: Promise<string>): Promise<string | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof WranglerFailure && error.output.includes(absence)) return undefined;
    throw error;
  }
}
