import * as z from "zod";
import { parseJson } from "../../protocol/json.ts";
import { type Page, pageOf, pageQuery } from "../api/paging.ts";
import { type Database, readTogether, type Statement } from "../store/database.ts";
import { filterSchema, matching, periodSchema } from "./filters.ts";
import { callSchema, calls } from "./kinds/calls.ts";
import { changeSchema, changes } from "./kinds/changes.ts";
import { refusalSchema, refusals } from "./kinds/refusals.ts";
import { signInSchema, signIns } from "./kinds/sign-ins.ts";

const kindSchema = z.enum(["change", "call", "sign-in", "refusal"]);
type Kind = z.output<typeof kindSchema>;

const SOURCES = { change: changes, call: calls, "sign-in": signIns, refusal: refusals };
const LISTED_BY_DEFAULT: Kind[] = ["change", "call"];

export const auditQuerySchema = z.object({
  kind: kindSchema.optional().describe("Sign-ins and refusals are listed only when asked for."),
  ...periodSchema.shape,
  ...filterSchema.shape,
  limit: pageQuery.shape.limit.default(100),
  cursor: z
    .string()
    .regex(/^\d{16}:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/, "Use the nextCursor of the page before")
    .optional(),
});

export const entrySchema = z
  .discriminatedUnion("kind", [changeSchema, callSchema, signInSchema, refusalSchema])
  .meta({ id: "AuditEntry" });

type AuditQuery = z.output<typeof auditQuerySchema>;
export type Entry = z.output<typeof entrySchema>;
/** `cursor` is the row's time in microseconds and its id, and sorts as they do. */
export type EntryRow = { cursor: string; at: Date } & Record<string, unknown>;

function rowsOf(db: Database, kind: Kind, tenant: string, query: Partial<AuditQuery>): Statement {
  const source = SOURCES[kind];
  return db`
    select lpad((extract(epoch from at) * 1000000)::bigint::text, 16, '0') || ':' || id as cursor,
           id, at, ${kind}::text as kind, ${db.unsafe(source.columns)}
    from ${matching(db, source, tenant, query)}`;
}

function newest(db: Database, kind: Kind, tenant: string, query: AuditQuery): Statement {
  const [microseconds, id] = query.cursor?.split(":") ?? [];
  const beforeCursor = query.cursor
    ? db`(at, id) < (timestamptz 'epoch' + ${microseconds}::bigint * interval '1 microsecond', ${id}::uuid)`
    : db`true`;
  return db`
    ${rowsOf(db, kind, tenant, query)} and ${beforeCursor} order by at desc, id desc limit ${query.limit + 1}`;
}

/** A query for each kind, of the rows whose id is among those that `ids` selects. */
export function entriesAmong(db: Database, tenant: string, ids: Statement): Statement[] {
  return kindSchema.options.map((kind) => db`${rowsOf(db, kind, tenant, {})} and id = any (array(${ids}))`);
}

export function entryOf({ cursor: _, ...row }: EntryRow): Entry {
  const entry = Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
  if (typeof row.arguments === "string") entry.arguments = parseJson(row.arguments);
  return { ...entry, at: row.at.toISOString() } as Entry;
}

/** A page of the log, newest first. */
export async function auditEntries(db: Database, tenant: string, query: AuditQuery): Promise<Page<Entry>> {
  const kinds = query.kind ? [query.kind] : LISTED_BY_DEFAULT;
  const queries = kinds.map((kind) => newest(db, kind, tenant, query));
  const rows = (await readTogether<EntryRow[][]>(db, queries)).flat();
  rows.sort((a, b) => (a.cursor < b.cursor ? 1 : -1));
  const page = pageOf(rows, query.limit, (last) => last.cursor);
  return { ...page, items: page.items.map(entryOf) };
}
