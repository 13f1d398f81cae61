/// <reference path="./papaparse.d.ts" />
import Papa from "papaparse";
import type { AuditEntry, AuditExportStatus } from "./types.ts";

/* The audit log as text, the same from the command and the console. */

export const AUDIT_FORMATS = ["csv", "jsonl"] as const;
export type AuditFormat = (typeof AUDIT_FORMATS)[number];

type FieldOf<Entry> = Entry extends unknown ? keyof Entry : never;

/** Every field of every kind, so that a column keeps its place whatever is listed. */
const COLUMNS: FieldOf<AuditEntry>[] = [
  "at",
  "kind",
  "id",
  "actor",
  "subject",
  "tokenId",
  "teams",
  "client",
  "ip",
  "action",
  "target",
  "server",
  "revision",
  "method",
  "upstream",
  "name",
  "outcome",
  "durationMs",
  "policies",
  "arguments",
  "truncated",
  "requestId",
  "traceId",
  "step",
  "endpoint",
  "route",
  "status",
  "verified",
  "omitted",
  "reason",
];

/** What would drive a terminal, hide or reorder text, or not survive UTF-8. A quoted cell can hold tabs and newlines. */
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** What a spreadsheet may run, full-width signs included. */
const FORMULA = /^(?:[\t\n]|\s*[=+\-@＝＋－＠])/;

/** Spells such characters as JSON escapes, so that JSON text keeps its meaning. */
function spelledOut(text: string): string {
  return text.replace(UNPRINTABLE, (character) =>
    character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}

function cellOf(value: unknown): unknown {
  if (typeof value === "string") return spelledOut(value);
  return typeof value === "object" ? spelledOut(JSON.stringify(value)) : value;
}

/** Text is always quoted, since some spreadsheets split at a semicolon. */
const CSV = { quotes: (cell: unknown) => typeof cell === "string", escapeFormulae: FORMULA };

function lineOf(format: AuditFormat, entry: AuditEntry): string {
  if (format === "jsonl") return `${spelledOut(JSON.stringify(entry))}\n`;
  const fields: Record<string, unknown> = { ...entry };
  return `${Papa.unparse([COLUMNS.map((column) => cellOf(fields[column]))], CSV)}\r\n`;
}

/** The text of a listing, a page at a time. */
export async function* auditText(
  format: AuditFormat,
  pages: AsyncIterable<AuditEntry[]>,
): AsyncGenerator<string> {
  // It waits for the first page, so that a refused query prints nothing.
  let heading = format === "csv" ? `${COLUMNS.join(",")}\r\n` : "";
  for await (const entries of pages) {
    yield heading + entries.map((entry) => lineOf(format, entry)).join("");
    heading = "";
  }
}

/** Such as `12 records waiting, the oldest for 3 min. The collector answered HTTP 503.` */
export function describeLag({ waiting, lagSeconds, error }: AuditExportStatus): string {
  const records = `${waiting.toLocaleString("en")} ${waiting === 1 ? "record" : "records"}`;
  const lag =
    waiting === 0 ? "no records waiting." : `${records} waiting, the oldest for ${durationOf(lagSeconds)}.`;
  return error === null ? lag : `${lag} ${error}.`;
}

function durationOf(seconds: number): string {
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}
