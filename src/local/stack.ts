import type { Miniflare } from "miniflare";
import { type BuiltWorker, type BuiltWorkers, buildWorkers } from "./build.ts";
import { startCron } from "./cron.ts";
import { DataFolder } from "./data-folder.ts";
import { LocalDatabase } from "./database/local-database.ts";
import { identify, migrate } from "./database/migrate.ts";
import { type NeonEndpoint, serveNeonEndpoint } from "./database/neon-endpoint.ts";
import { readSealedKeys, unopenedTenant } from "./database/sealed-keys.ts";
import { reservePort } from "./loopback.ts";
import { Runtime } from "./runtime.ts";
import { UserError } from "./user-error.ts";

export interface StackOptions {
  /** 0 takes any free port. */
  port: number;
  dataDir: string;
  /** Default: the embedded Postgres. */
  databaseUrl?: string;
  /** Default: the one stored in the data folder. */
  adminToken?: string;
  /** Left out, cron fires only on `tick()`. */
  cronSeconds?: number;
  /** Default: built from source. */
  workers?: BuiltWorkers;
  /** Given to the edge and control Workers, over the launcher's own. */
  variables?: Record<string, string>;
  /** Opens workerd's inspector, at `miniflare.getInspectorURL()`. */
  inspect?: boolean;
  /** Receives what the Workers log. Default: standard error. */
  onLog?(line: string): void;
  /** Runs once the Workers do, but before the port is theirs, so that /healthz also vouches for its work. */
  prepare?(stack: Stack): Promise<void>;
}

export interface Stack {
  /** The one origin, without a final slash. */
  url: string;
  adminToken: string;
  folder: DataFolder;
  database: LocalDatabase;
  neon: NeonEndpoint;
  miniflare: Miniflare;
  /** Fires the cron handler, as of now or of `at`, and waits for it but not for the polls that it queues. */
  tick(at?: Date): Promise<void>;
  /** Gives requests in flight this long to finish, then releases everything. */
  stop(drainMs?: number): Promise<void>;
}

/** Starts all of Postern on 127.0.0.1. If any step fails, the earlier ones are undone. */
export async function startStack(options: StackOptions): Promise<Stack> {
  const resources = new AsyncDisposableStack();
  try {
    return await assemble(options, resources);
  } catch (error) {
    // A Miniflare that failed to start throws the same error again when it is disposed.
    await resources.disposeAsync().catch(() => {});
    throw error;
  }
}

async function assemble(options: StackOptions, resources: AsyncDisposableStack): Promise<Stack> {
  const reserved = resources.adopt(await reservePort(options.port), (listener) => listener.close());
  const folder = resources.use(new DataFolder(options.dataDir));
  folder.write("origin", reserved.origin);
  const keyring = folder.secret("keyring");

  const database = new LocalDatabase(options.databaseUrl, folder.path("postgres"));
  resources.defer(() => database.close());
  await database.open();
  if (!options.variables?.POSTERN_KEYRING) await checkKeyring(database, keyring, folder);
  await migrate(database);
  const neon = resources.adopt(await serveNeonEndpoint(database), (endpoint) => endpoint.close());

  const adminToken = options.adminToken ?? folder.secret("admin-token");
  const common = { POSTERN_LOCAL: "true", POSTERN_KEYRING: keyring };
  const { edge, control, sandbox } = options.workers ?? (await buildWorkers());
  const settings = {
    edge: withVariables(edge, { ...common, ...options.variables }),
    control: withVariables(control, {
      ...common,
      POSTERN_ADMIN_TOKEN: adminToken,
      POSTERN_ORIGIN: reserved.origin,
      POSTERN_LOCAL_RUN: crypto.randomUUID(),
      DATABASE_URL: neon.connectionString,
      NEON_FETCH_ENDPOINT: neon.url,
      ...options.variables,
    }),
    sandbox,
    // What was published from one database must not be served for another.
    stateDirectory: folder.path("workers", await identify(database)),
    inspect: options.inspect,
    onLog: options.onLog ?? console.error,
  };

  if (!options.prepare) await reserved.close();
  const runtime = new Runtime(settings, options.prepare ? undefined : reserved.port);
  let drainMs = 0;
  resources.defer(() => runtime.stop(drainMs));
  await runtime.miniflare.ready;

  const stack: Stack = {
    url: reserved.origin,
    adminToken,
    folder,
    database,
    neon,
    miniflare: runtime.miniflare,
    tick: (at) => runtime.tick(at),
    stop(milliseconds = 0): Promise<void> {
      drainMs = milliseconds;
      return resources.disposeAsync();
    },
  };
  if (options.prepare) {
    await options.prepare(stack);
    await reserved.close();
    await runtime.listen(reserved.port);
  }
  if (options.cronSeconds) resources.use(startCron(stack.tick, options.cronSeconds));
  return stack;
}

async function checkKeyring(database: LocalDatabase, keyring: string, folder: DataFolder): Promise<void> {
  const tenant = await unopenedTenant(await readSealedKeys(database), keyring);
  if (tenant === undefined) return;
  throw new UserError(
    `${folder.path("keyring")} cannot open this database: its tenant "${tenant}" is sealed under another keyring. ` +
      "Use the --data-dir that the database was first used with, or copy that folder's keyring file here.",
  );
}

function withVariables(worker: BuiltWorker, variables: Record<string, string>): BuiltWorker {
  return { ...worker, bindings: { ...worker.bindings, ...variables } };
}
