import { once } from "node:events";

/* All output goes through here, since much of it quotes upstreams. Results go to stdout, the rest to stderr. */

/** Control characters drive a terminal, and format characters hide or reorder text. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const WIDEST_ALIGNED_CELL = 60;
const STILL_WORKING_SECONDS = 5;

export interface OutputOptions {
  json?: boolean;
}

/** Spells such characters as JSON escapes, so that JSON text keeps its meaning. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => character.split("").map(escapeUnit).join(""));
}

function escapeUnit(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

function write(stream: NodeJS.WriteStream, lines: string[]): void {
  stream.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

/** Prints a command's result: the data with --json, else the lines. */
export function report({ json }: OutputOptions, data: unknown, lines: string[]): void {
  write(process.stdout, json ? JSON.stringify(data, null, 2).split("\n") : lines);
}

/** Prints one part of a long result, which its writer has made safe to print. It waits for a slow reader. */
export async function reportPart(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, "drain");
}

export function note(line: string): void {
  write(process.stderr, [line]);
}

/** For a message with line breaks, such as a CEL error. Indented, its later lines cannot pass for other output. */
export function noteLines(message: string): void {
  write(
    process.stderr,
    message.split("\n").map((line, index) => (index === 0 ? line : `    ${line}`)),
  );
}

export function warn(warnings: string[]): void {
  for (const warning of warnings) note(`warning: ${warning}`);
}

/** Says what is under way, and again every few seconds for as long as it is. */
export async function progress<T>(label: string, work: () => Promise<T>): Promise<T> {
  note(`${label}...`);
  let seconds = 0;
  const timer = setInterval(() => {
    seconds += STILL_WORKING_SECONDS;
    note(`${label}... ${seconds} s`);
  }, STILL_WORKING_SECONDS * 1000);
  return await work().finally(() => clearInterval(timer));
}

/** Lines with aligned columns. Without rows, there is no heading either. */
export function table(heading: string[], rows: (string | number)[][]): string[] {
  if (rows.length === 0) return [];
  const cells = [heading, ...rows].map((row) => row.map((cell) => printable(String(cell))));
  const widths = heading.map((_, column) => {
    const widest = cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0);
    return Math.min(widest, WIDEST_ALIGNED_CELL);
  });
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

/** A table of everything of one kind. */
export function listing(nouns: string, heading: string[], rows: (string | number)[][]): string[] {
  return rows.length > 0 ? table(heading, rows) : [`There are no ${nouns}.`];
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
