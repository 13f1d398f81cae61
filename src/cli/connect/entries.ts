import { readFileSync } from "node:fs";
import { validateHeaderValue } from "node:http";
import { homedir } from "node:os";
import { basename, dirname, resolve, sep } from "node:path";
import { parseEnv } from "node:util";
import { entryNameSchema } from "../../control/config/names.ts";
import { LIMITS } from "../../platform/limits.ts";
import { Failure } from "../failure.ts";
import { isLoopback } from "../gateway/connect.ts";
import type { Entry } from "../import/entries.ts";
import { expand, type Variables } from "../import/placeholders.ts";
import { bridged } from "../import/remote.ts";
import { type Address, isDisabled, type Program, type Server, serverOf } from "../import/server.ts";
import { Skip } from "../import/skip.ts";

// biome-ignore lint/suspicious/noTemplateCurlyInString: this is how the file spells it.
const CREDENTIAL = "${POSTERN_CREDENTIAL}";

/** The folders in which clients keep a project's config. The project is the folder above. */
const CONFIG_FOLDER = /^\.(?:vscode|cursor|codex|zed|gemini|opencode)$/;

export interface StdioEntry extends Pick<Program, "kind" | "command" | "args" | "cwd"> {
  name: string;
  shared: boolean;
  /** Each value in the pieces between which the caller's credential goes. */
  env: [name: string, pieces: string[]][];
}

export interface UrlEntry extends Pick<Address, "kind"> {
  name: string;
  shared: boolean;
  url: URL;
  /** Names are in lower case. */
  headers: Record<string, string>;
}

export interface UnservedEntry {
  name: string;
  kind?: undefined;
  /** The gateway is told this, so it holds no value from the file. */
  problem: string;
}

/** An entry of the connector's file, with its placeholders filled in. */
export type ConnectorEntry = StdioEntry | UrlEntry | UnservedEntry;

export interface Surroundings {
  file: string;
  env: Variables;
  /** The gateway's origin. */
  gateway: string;
}

/** What a connector offers of a client's config. One entry's fault leaves the others served. */
export function resolveEntries(
  given: Entry[],
  surroundings: Surroundings,
): { entries: ConnectorEntry[]; warnings: string[] } {
  const { file } = surroundings;
  const entries = new Map<string, ConnectorEntry>();
  const warnings: string[] = [];
  for (const [name, settings] of given.filter(([, settings]) => !isDisabled(settings))) {
    const warn = (text: string): unknown => warnings.push(`"${name}" ${text}`);
    if (entries.has(name) || !entryNameSchema.safeParse(name).success) {
      warn(
        `is not served: its name is ${entries.has(name) ? "that of an earlier entry" : "empty, too long or only dots"}.`,
      );
      continue;
    }
    try {
      const server = serverOf(settings);
      entries.set(name, resolveEntry(name, server, surroundings));
      if (server.filtersTools) warn("is served with all its tools. Narrow them in the server's `expose`.");
    } catch (error) {
      if (!(error instanceof Skip)) throw error;
      entries.set(name, { name, problem: error.message.slice(0, 300) });
      warn(`is not served. ${error.message}`);
    }
  }
  if (entries.size > LIMITS.tenantUpstreams) {
    throw new Failure(`${file} is past the limit of ${LIMITS.tenantUpstreams} entries.`);
  }
  return { entries: [...entries.values()], warnings };
}

export function takesCredential({ env }: StdioEntry): boolean {
  return env.some(([, pieces]) => pieces.length > 1);
}

function resolveEntry(name: string, server: Server, { file, env, gateway }: Surroundings): ConnectorEntry {
  const variables = { ...editorVariables(file), ...env };
  const address = server.kind === "stdio" ? bridged(server) : server;
  // People add the gateway to the very config that it serves.
  if (address && isSameServer(address.url, gateway)) throw new Skip("It is this gateway itself.");
  const { shared } = server;
  return server.kind === "stdio"
    ? { name, shared, ...resolveProgram(server, variables) }
    : { name, shared, ...resolveAddress(server, variables) };
}

/** What Cursor and VS Code fill in besides the environment. */
function editorVariables(file: string): Variables {
  const folder = dirname(resolve(file));
  const workspaceFolder = CONFIG_FOLDER.test(basename(folder)) ? dirname(folder) : folder;
  return {
    userHome: homedir(),
    workspaceFolder,
    workspaceFolderBasename: basename(workspaceFolder),
    pathSeparator: sep,
  };
}

function isSameServer(url: string, origin: string): boolean {
  const [given, gateway] = [URL.parse(url), new URL(origin)];
  if (!given || !/^https?:$/.test(given.protocol)) return false;
  const onLoopback = isLoopback(given.origin) && isLoopback(origin);
  return given.origin === origin || (onLoopback && given.port === gateway.port);
}

function resolveProgram(program: Program, variables: Variables): Omit<StdioEntry, "name" | "shared"> {
  const { command, args, cwd, envFile, inherited } = program;
  const env = Object.entries(program.env).map(([name, value]): StdioEntry["env"][number] => [
    name,
    value.split(CREDENTIAL).map((piece) => expand(piece, variables).text),
  ]);
  // An argument may name a variable of the entry's own, as those of `mcp-remote` do.
  const own = Object.fromEntries(
    env.filter(([, pieces]) => pieces.length === 1).map(([name, [value]]) => [name, value]),
  );
  const fill = (text: string): string => expand(text, { ...variables, ...own }, { isArgument: true }).text;

  // An envFile may be the very one that holds the connector's token.
  const passedOn = Object.entries({
    ...Object.fromEntries(inherited.map((name) => [name, variables[name]])),
    ...(envFile === undefined ? {} : readEnvFile(fill(envFile))),
  }).flatMap(([name, value]): StdioEntry["env"] =>
    value === undefined || name.startsWith("POSTERN_") ? [] : [[name, [value]]],
  );
  return {
    kind: "stdio",
    command: fill(command),
    args: args.map(fill),
    cwd: cwd && fill(cwd),
    env: [...passedOn, ...env],
  };
}

function readEnvFile(path: string): Variables {
  try {
    return parseEnv(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    throw new Skip(`Its envFile cannot be read (${(error as NodeJS.ErrnoException).code}).`);
  }
}

function resolveAddress(address: Address, variables: Variables): Omit<UrlEntry, "name" | "shared"> {
  const url = URL.parse(expand(address.url.trim(), variables).text);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Skip("Its url is not an http or https URL.");
  const headers = new Headers();
  for (const [name, template] of address.headers) {
    const value = expand(template, variables).text.replaceAll("\u00a0", " ");
    try {
      // `Headers` takes control characters, which would then fail every request.
      validateHeaderValue(name, value.trim());
      headers.set(name.trim(), value);
    } catch {
      throw new Skip("It has a header that HTTP cannot carry.");
    }
  }
  return { kind: address.kind, url, headers: Object.fromEntries(headers) };
}
