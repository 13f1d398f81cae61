import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import type { Fault, Path } from "../../control/config/faults.ts";
import { messageOf } from "../../platform/log.ts";
import { parseJson } from "../../syntax/json.ts";
import { LINE_END, offsetOf, type Parsed, positionOf, SyntaxFault } from "../../syntax/parsed.ts";
import { parseYaml } from "../../syntax/yaml.ts";
import { EXIT, Failure, type FileFault } from "../failure.ts";
import { count } from "../terminal.ts";

/** A file's data, with the way back from a field to its line. */
export interface Source extends Parsed {
  file: string;
  text: string;
}

/** As many as the gateway lists. */
const MOST_FAULTS_SHOWN = 100;

export async function readSource(
  path: string,
  parse: (text: string) => Parsed = /\.jsonc?$/i.test(path) ? parseJson : parseYaml,
): Promise<Source> {
  const file = path === "-" ? "stdin" : path;
  const text = await readText(path);
  try {
    return { file, text, ...parse(text) };
  } catch (error) {
    if (!(error instanceof SyntaxFault)) throw error;
    const fault = {
      file,
      ...positionOf(text, error.offset),
      field: "",
      message: error.message + pasteHint(text),
    };
    throw new Failure(`${file} cannot be read.`, EXIT.failed, [fault]);
  }
}

/** Text copied from a web page or a chat looks right, and the parser may stumble only some lines later. */
function pasteHint(text: string, firstLine = 1): string {
  const pasted = /\u00a0|[“”‘]|^```/m.exec(text);
  if (!pasted) return "";
  const what = { "\u00a0": "a no-break space", "```": "a Markdown fence" }[pasted[0]] ?? "a curly quote";
  return `. Line ${firstLine - 1 + positionOf(text, pasted.index).line} has ${what}`;
}

/** `-` is standard input. */
export async function readText(path: string): Promise<string> {
  const name = path === "-" ? "standard input" : path;
  const bytes = await (path === "-" ? buffer(process.stdin) : readFile(path)).catch((error) => {
    throw new Failure(
      error.code === "ENOENT" ? `There is no file ${name}.` : `Cannot read ${name}: ${messageOf(error)}.`,
    );
  });
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Failure(`The text of ${name} is not UTF-8. Save it as UTF-8.`);
  }
}

/** Data that was read from files, with the way back from a field to the file that gave it. */
export interface Merged {
  /** How messages name it. */
  file: string;
  data: unknown;
  /** In the order given. */
  sources: Source[];
  sourceOf(path: Path): Source;
}

export function alone(source: Source): Merged {
  return { file: source.file, data: source.data, sources: [source], sourceOf: () => source };
}

/** In the order of the files, and of each file's lines. */
export function locate({ sources, sourceOf }: Merged, faults: Fault[]): FileFault[] {
  return faults
    .map((fault) => {
      const source = sourceOf(fault.path);
      return { ...fault, source, offset: offsetOf(source.root, fault.path) };
    })
    .sort((a, b) => sources.indexOf(a.source) - sources.indexOf(b.source) || a.offset - b.offset)
    .slice(0, MOST_FAULTS_SHOWN)
    .map(({ field, message, offset, source: { file, text } }) => {
      const { line, column } = positionOf(text, offset);
      // YAML takes such characters as part of a key or a value, so only the schema notices.
      const hint = pasteHint(text.split(LINE_END, line).at(-1) ?? "", line);
      return { file, line, column, field, message: message + hint };
    });
}

export function refuseFile(merged: Merged, faults: Fault[]): Failure {
  return new Failure(
    `${merged.file} has ${count(faults.length, "fault")}.`,
    EXIT.failed,
    locate(merged, faults),
  );
}
