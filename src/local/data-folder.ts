import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { messageOf } from "../platform/log.ts";
import { UserError } from "./user-error.ts";

const SQLITE_BUSY = 5;

/** Long enough for a Postern that was just killed to be gone. */
const LOCK_WAIT_MS = 2000;

/** SQLite is Node's only way to a kernel file lock, which ends with its process however that dies. */
function lock(directory: string, timeout: number): DatabaseSync {
  const database = new DatabaseSync(join(directory, "lock"), { timeout });
  database.exec("pragma journal_mode = memory; begin exclusive");
  return database;
}

function isBusy(error: unknown): boolean {
  return (error as { errcode?: number }).errcode === SQLITE_BUSY;
}

function readEntry(directory: string, name: string): string | undefined {
  const path = join(directory, name);
  return existsSync(path) ? readFileSync(path, "utf8").trim() : undefined;
}

/** Names the tenant that this run's `--servers` are in. */
export const SERVED_TENANT_FILE = "served-tenant";

export interface Running {
  origin: string;
  adminToken?: string;
  servedTenant?: string;
}

/** The stack that is running on this folder. Once it has stopped, another program may have its port. */
export function findRunning(directory: string): Running | undefined {
  const origin = readEntry(directory, "origin");
  if (origin === undefined) return undefined;
  try {
    lock(directory, 0).close();
    return undefined;
  } catch (error) {
    if (!isBusy(error)) throw error;
    return {
      origin,
      adminToken: readEntry(directory, "admin-token"),
      servedTenant: readEntry(directory, SERVED_TENANT_FILE),
    };
  }
}

/** The folder that holds all local state, locked for one stack at a time. */
export class DataFolder implements Disposable {
  readonly #directory: string;
  readonly #lock: DatabaseSync;

  constructor(directory: string) {
    this.#directory = resolve(directory);
    try {
      const created = mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
      // It holds keys, and usually lies inside someone's repository.
      if (created) this.write(".gitignore", "*");
      this.#lock = lock(this.#directory, LOCK_WAIT_MS);
      for (const name of ["origin", SERVED_TENANT_FILE]) rmSync(this.path(name), { force: true });
    } catch (error) {
      const problem = isBusy(error) ? "is in use by another Postern" : `cannot be used (${messageOf(error)})`;
      throw new UserError(`The data folder ${this.#directory} ${problem}. Choose another with --data-dir.`);
    }
  }

  path(...segments: string[]): string {
    return join(this.#directory, ...segments);
  }

  read(name: string): string | undefined {
    return readEntry(this.#directory, name);
  }

  /** Replaces the file in one step. Only its owner can read it. */
  write(name: string, text: string): void {
    const draft = this.path(`${name}.new`);
    writeFileSync(draft, `${text}\n`, { mode: 0o600, flush: true });
    renameSync(draft, this.path(name));
  }

  /** The secret stored under this name: 256 random bits in base64url, made on first use. */
  secret(name: string): string {
    const stored = this.read(name);
    if (stored) return stored;
    const made = randomBytes(32).toString("base64url");
    this.write(name, made);
    return made;
  }

  [Symbol.dispose](): void {
    rmSync(this.path("origin"), { force: true });
    this.#lock.close();
  }
}
