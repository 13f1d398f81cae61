import * as z from "zod";
import { OUTCOMES } from "../../contracts/call-record.ts";
import { nameSchema } from "../config/schema.ts";
import type { Database, Statement } from "../store/database.ts";

/** Postgres has no year 0, which ISO 8601 has. */
const instant = z
  .union(
    [z.iso.datetime({ offset: true }), z.iso.date()],
    "Use a time such as 2026-12-01T09:30:00Z, or a date",
  )
  .refine((text) => Date.parse(text) >= 0, "Use a time in 1970 or later");

/** For a column that cannot hold NUL. */
const plainText = z.string().refine((text) => !text.includes("\0"), "Must not contain NUL");

export const periodSchema = z.object({
  since: instant.optional().describe("From this time on."),
  until: instant.optional().describe("Before this time."),
});

export const callFilterSchema = z.object({
  server: nameSchema.optional(),
  subject: z.string().optional(),
  method: plainText.optional(),
  upstream: nameSchema.optional(),
  name: z.string().optional().describe("The upstream's own name or URI."),
  outcome: z.enum(OUTCOMES).optional(),
  requestId: plainText.optional(),
  tokenId: plainText.optional(),
  team: z.string().optional().describe("One of the caller's teams."),
  client: z.string().optional(),
  ip: z.string().optional(),
  traceId: plainText.optional(),
});

export const filterSchema = z.object({
  actor: plainText.optional(),
  action: plainText.optional(),
  ...callFilterSchema.shape,
  status: z.enum(["401", "403"]).optional().describe("Of a refusal."),
});

export type Period = z.output<typeof periodSchema>;
export type Filter = z.output<typeof filterSchema>;

type Condition = (db: Database, value: string) => Statement;

/** Where one kind of entry is stored, and how it is read. Its SQL text is the code's own. */
export interface EntrySource {
  table: string;
  /** The entry's fields, but for `kind`, `id` and `at`. */
  columns: string;
  /** Which of the table's rows are entries, if not all are. */
  only?: string;
  filters: Partial<Record<keyof Filter, Condition>>;
}

export function equals(column: string): Condition {
  return (db, value) => db`${db.unsafe(column)} = ${value}`;
}

/** For a column that holds a user's text as JSON text. */
export function equalsJson(column: string): Condition {
  return (db, value) => equals(column)(db, JSON.stringify(value));
}

/** A source's rows, for after `from`. A filter on a field that it does not have matches none. */
export function matching(
  db: Database,
  { table, only = "true", filters }: EntrySource,
  tenant: string,
  query: Filter & Period,
): Statement {
  let rows = db`${db.unsafe(table)} where ${db.unsafe(only)} and tenant = ${tenant} and ${within(db, query)}`;
  for (const name of filterSchema.keyof().options) {
    const value = query[name];
    if (value !== undefined) rows = db`${rows} and ${filters[name]?.(db, value) ?? db`false`}`;
  }
  return rows;
}

function within(db: Database, { since, until }: Period): Statement {
  const utc = (time?: string): string | undefined => time && new Date(time).toISOString();
  return db`at >= ${utc(since) ?? "-infinity"} and at < ${utc(until) ?? "infinity"}`;
}
