import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { DatabaseSync } from "node:sqlite";

/** The tables of a private stack's Postgres that have rows. */
export async function tablesWithRows(stack) {
  const tables = await stack.sql("select tablename from pg_tables where schemaname = 'public'");
  const names = [];
  for (const { tablename } of tables)
    if ((await stack.sql(`select from ${tablename} limit 1`)).length > 0) names.push(tablename);
  return names;
}

/** Each row that the Durable Objects of a private stack hold, as `CLASS TABLE`, or `CLASS KEY` for a key. */
export async function objectRows({ dataDir }) {
  const rows = [];
  for (const entry of await readdir(dataDir, { recursive: true, withFileTypes: true })) {
    const [, kind] = /^postern.*-([A-Z]\w+)$/.exec(basename(entry.parentPath)) ?? [];
    if (!kind || !/^[\da-f]{64}\.sqlite$/.test(entry.name)) continue;
    using database = new DatabaseSync(join(entry.parentPath, entry.name));
    for (const { name } of database.prepare("select name from sqlite_master where type = 'table'").all()) {
      if (/^(?:sqlite_|_cf_METADATA|__miniflare)/.test(name)) continue;
      for (const { key } of database.prepare(`select * from "${name}"`).all())
        rows.push(`${kind} ${name === "_cf_KV" ? key : name}`);
    }
  }
  return rows.sort();
}
