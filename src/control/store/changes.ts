import { refuseIfAuthorityLost, requireAuthority } from "./authority.ts";
import { type Database, isOutage, isUniqueViolation, type Statement } from "./database.ts";

export interface Actor {
  source: "admin" | "upstream";
  /** `operator`, `sub:SUBJECT` for an admin token, or `upstream:NAME`. */
  name: string;
  /** These two are an admin token's. */
  tokenId?: string;
  subject?: string;
}

export interface Change {
  tenant: string;
  actor: Actor;
  /** What was done, as `noun.verb`. */
  action: string;
  /** The name of what it was done to. */
  target?: string;
  /** False for a change that no snapshot shows. */
  publishes: boolean;
  /** Set for a sign-in, whose statements make the actor's token. */
  makesToken?: boolean;
  /** Set if it has taken effect outside Postgres already, and so is recorded even if the actor's authority has gone. */
  isDone?: boolean;
}

/** Where a tenant stands after a write. */
export interface Position {
  sequence: number;
  version: number;
}

/** Locks the tenant, records the change and, if it needs publishing, puts it in the outbox. */
export function recordChange(db: Database, id: string, change: Change): Statement {
  const { tenant, actor, action, target, publishes } = change;
  return db`
    with raised as (
      update tenants set sequence = sequence + ${Number(publishes)} where name = ${tenant} returning sequence
    )
    insert into changes (id, tenant, source, actor, token_id, action, target, sequence, publishes)
    values (${id}, ${tenant}, ${actor.source}, ${actor.name}, ${actor.tokenId}, ${action}, ${target},
            (select sequence from raised), ${publishes})`;
}

/** The check comes first, since an admin may revoke their own token, unless the token is yet to be made. */
function withAuthority(
  db: Database,
  { tenant, actor, makesToken, isDone }: Change,
  statements: Statement[],
): Statement[] {
  const { tokenId, subject } = actor;
  if (isDone || tokenId === undefined || subject === undefined) return statements;
  const check = requireAuthority(db, tenant, { tokenId, subject });
  return makesToken ? [...statements, check] : [check, ...statements];
}

/**
 * Commits the statements and the record of their change as one transaction, exactly once. The tenant must
 * exist. A lost response may have committed, so the batch is sent again: the change's id then refuses it.
 * Throws `AuthorityLost` if a revocation, a block or a deletion has overtaken an admin token's change.
 */
export async function commitChange(db: Database, change: Change, statements: Statement[]): Promise<Position> {
  // Should this Worker die after the commit, the next cron tick then announces the change.
  if (change.publishes) await db.scheduler.expectWrite(change.tenant);
  const id = crypto.randomUUID();
  const position = db`
    select changes.sequence, tenants.version from changes join tenants on tenants.name = changes.tenant
    where changes.id = ${id}`;
  const batch = [recordChange(db, id, change), ...withAuthority(db, change, statements), position];
  const send = async (): Promise<Position> => {
    const results = await db.transaction(batch).catch(refuseIfAuthorityLost);
    return results.at(-1)?.[0] as Position;
  };

  try {
    return await send();
  } catch (error) {
    if (!isOutage(error)) throw error;
  }
  try {
    return await send();
  } catch (error) {
    const [committed] = isUniqueViolation(error) ? await position : [];
    if (!committed) throw error;
    return committed as Position;
  }
}
