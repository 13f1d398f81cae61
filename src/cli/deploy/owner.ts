import type { Database, Session } from "../../local/database/types.ts";
import { Failure } from "../failure.ts";

/** The gateway that a database serves. Two on one database would take each other's polls and publications. */
export interface Owner {
  name: string;
  accountId: string;
}

/** No migration makes this table, since the owner is recorded before any migration runs. */
const TAKE_TURN = `
  select pg_advisory_xact_lock(hashtext('postern owner'));
  create table if not exists database_owner (name text not null, account_id text not null)`;

export function isSameOwner(a: Owner | undefined, b: Owner | undefined): boolean {
  return a?.name === b?.name && a?.accountId === b?.accountId;
}

/** Undefined if no deploy has recorded one. */
export function readOwner(database: Database): Promise<Owner | undefined> {
  return database.transaction(ownerIn);
}

/** Records the owner in place of `expected`, and fails if another deploy has recorded a third since. */
export async function recordOwner(
  database: Database,
  owner: Owner,
  expected: Owner | undefined,
): Promise<void> {
  await database.transaction(async (session) => {
    await session.script(TAKE_TURN);
    const current = await ownerIn(session);
    if (isSameOwner(current, owner)) return;
    if (!isSameOwner(current, expected))
      throw new Failure("The deploy changed nothing. Another gateway's deploy has just taken this database.");
    await session.query("delete from database_owner");
    await session.query("insert into database_owner values ($1, $2)", [owner.name, owner.accountId]);
  });
}

async function ownerIn(session: Session): Promise<Owner | undefined> {
  const table = await session.query("select where to_regclass('database_owner') is not null");
  if (table.rows.length === 0) return undefined;
  const [name, accountId] =
    (await session.query("select name, account_id from database_owner")).rows[0] ?? [];
  return name && accountId ? { name, accountId } : undefined;
}
