import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { neon, neonConfig } from "@neondatabase/serverless";
import { inject } from "vitest";
import type { StackOptions } from "../../src/local/stack.ts";
import { type ApiOptions, callApi, type Gateway } from "./api.ts";
import { cleanUp } from "./clean-up.ts";
import { newDataDir } from "./data-dir.ts";

/** The stack that all test files share. Its cron never fires, and failed calls cause no poll. */
export function sharedStack() {
  const gateway: Gateway = inject("sharedStack");
  return {
    ...gateway,
    api: (method, path, body?, options?) => callApi(gateway, method, path, body, options),
  };
}

export interface PrivateStackOptions extends Partial<StackOptions> {
  /** Added to both Workers. They replace the launcher's own, such as POSTERN_KEYRING. */
  bindings?: Record<string, string>;
  /** Added to both Workers, in Miniflare's form: a function from Request to Response will do. */
  serviceBindings?: Record<string, unknown>;
}

/** A transaction's work, which shows `see` each statement before it is sent. */
const watching = (work, see: (text: string) => void) => (session) =>
  work({
    query(text, params) {
      see(text);
      return session.query(text, params);
    },
  });

/** A stack for one test, or for one file if started in `beforeAll`. Cron fires only on `tick()`. */
export async function startPrivateStack(options: PrivateStackOptions = {}) {
  const logs: string[] = [];
  const dataDir = options.dataDir ?? (await newDataDir(inject("scratch")));
  let settings = { port: 0, onLog: (line) => logs.push(line), ...options, dataDir };
  let running = await launch(settings);
  let hoursAhead = 0;
  cleanUp(() => running.stop());
  const kv = () => running.miniflare.getKVNamespace("SNAPSHOTS");
  function db() {
    neonConfig.fetchEndpoint = running.neon.url;
    return neon(running.neon.connectionString);
  }

  return {
    url: running.url,
    adminToken: running.adminToken,
    dataDir,
    /** Every line that the Workers have logged. */
    logs,
    get miniflare() {
      return running.miniflare;
    },
    api: (method, path, body?, apiOptions?: ApiOptions) => callApi(running, method, path, body, apiOptions),
    /** Fires the cron handler, as of now or of `at`. The polls that it queues finish later. */
    tick: (at?: number) => running.tick(at === undefined ? undefined : new Date(at)),
    /** The same as of an hour after the last such tick, so that every poll and hourly chore is due. */
    tickAnHourLater: () => running.tick(new Date(Date.now() + ++hoursAhead * 3_600_000)),
    /** Runs `listener` for each query or transaction that reaches Postgres, until the stack restarts. Gives the undo. */
    onQuery: (listener: () => void) =>
      intercept(running.database, (transaction) => (work) => {
        listener();
        return transaction(work);
      }),
    /** Commits the first transaction that has such a statement, and then answers nothing. Gives the undo. */
    loseAnswersFrom(statement: RegExp) {
      let isLost = false;
      return intercept(running.database, (transaction) => async (work) => {
        const watched = watching(work, (text) => {
          isLost ||= statement.test(text);
        });
        const result = isLost || (await transaction(watched));
        if (isLost) throw new Error("The connection was lost.");
        return result;
      });
    },
    /** Holds back the answer to the next transaction that has such a statement, while others go on. */
    holdAnswerTo(statement: RegExp) {
      const [arrived, released] = [Promise.withResolvers(), Promise.withResolvers()];
      const restore = intercept(running.database, (transaction) => async (work) => {
        let isHeld = false;
        const watched = watching(work, (text) => {
          isHeld ||= statement.test(text);
        });
        const result = await transaction(watched);
        if (!isHeld) return result;
        restore();
        arrived.resolve(undefined);
        await released.promise;
        return result;
      });
      return { arrived: arrived.promise, release: () => released.resolve(undefined) };
    },
    stopDatabase: () => running.database.close(),
    startDatabase: () => running.database.open(),
    db,
    /** One statement through the Neon driver, giving its rows as objects. */
    sql: async (statement: string, params: unknown[] = []) => await db().query(statement, params),
    kv,
    kvEntries: async (prefix = "") => readEntries(await kv(), prefix),
    stop: () => running.stop(),
    /** Starts again on the same port and data folder. */
    async restart(changes: PrivateStackOptions = {}) {
      await running.stop();
      settings = { ...settings, port: Number(new URL(running.url).port), ...changes };
      running = await launch(settings);
    },
  };
}

/** Wraps a database's transactions, and gives the undo. */
function intercept(database, wrap) {
  const transaction = database.transaction.bind(database);
  database.transaction = wrap(transaction);
  return () => Object.assign(database, { transaction });
}

async function launch({ bindings, serviceBindings, ...options }) {
  // Loaded here, so that the many files that only use the shared stack do not pay for Miniflare.
  const { startStack } = await import("../../src/local/stack.ts");
  const { edge, control, sandbox } = JSON.parse(
    await readFile(join(inject("scratch"), "workers.json"), "utf8"),
  );
  for (const worker of [edge, control]) Object.assign(worker.serviceBindings, serviceBindings);
  return await startStack({ workers: { edge, control, sandbox }, variables: bindings, ...options });
}

async function readEntries(kv, prefix: string) {
  const entries = new Map<string, string>();
  let cursor: string | undefined;
  do {
    const page = await kv.list({ prefix, cursor });
    for (const { name } of page.keys) entries.set(name, await kv.get(name));
    cursor = page.cursor;
  } while (cursor);
  return entries;
}
