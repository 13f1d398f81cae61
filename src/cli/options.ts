import { Argument, Command, InvalidArgumentError, Option } from "commander";
import type { Caller } from "../api/types.ts";
import type { ConnectionOptions } from "./gateway/connect.ts";
import { type OutputOptions, warn } from "./terminal.ts";

export type GatewayOptions = ConnectionOptions & OutputOptions;

export interface CallerOptions {
  team?: string[];
  role?: string[];
  scope?: string[];
}

/** The connector that `dev --servers` runs, and that `import` assumes. */
export const LOCAL_CONNECTOR = "local";

/** A connector's defaults. */
export const PROCESS_LIMITS = { maxProcesses: 64, idleSeconds: 600 };

export function command(name: string): Command {
  return new Command(name).option("--json", "print the result, or the error, as JSON");
}

/** A command that calls the management API. The token has no flag, since others can read a command line. */
export function gatewayCommand(name: string): Command {
  const tenant = new Option("--tenant <NAME>", "default: the token's own, or the local gateway's only one");
  const group =
    "Gateway (the token is POSTERN_ADMIN_TOKEN, that of postern login, or the local gateway's own):";
  return command(name)
    .addOption(tenant.env("POSTERN_TENANT").helpGroup(group))
    .addOption(urlOption().helpGroup(group))
    .addOption(dataDirOption().helpGroup(group));
}

/** A command that calls the management API about no one tenant. */
export function operatorCommand(name: string): Command {
  const group = "Gateway (the token is POSTERN_ADMIN_TOKEN, or the local gateway's own):";
  return command(name).addOption(urlOption().helpGroup(group)).addOption(dataDirOption().helpGroup(group));
}

export function urlOption(): Option {
  return new Option("--url <ORIGIN>", "the gateway; default: the local one").env("POSTERN_URL");
}

export function dataDirOption(description = "the local gateway's data folder"): Option {
  return new Option("--data-dir <DIR>", description).default(".postern").argParser(parseDirectory);
}

export function portOption(description: string, port: number): Option {
  return new Option("--port <N>", `${description}; 0 takes any free port`).default(port).argParser(parsePort);
}

export function documentArgument(): Argument {
  return new Argument("[file]", "YAML or JSON; - reads standard input").default("postern.yaml");
}

export function overlaysArgument(): Argument {
  return new Argument(
    "[overlays...]",
    "merged over it in order: mappings merge, lists replace, null removes a key",
  );
}

export function repeatable(flags: string, description: string): Option {
  const option = new Option(flags, `${description}; may be repeated`);
  return option.argParser((value, earlier: string[] = []) => {
    // Not split, since a directory's group names hold commas.
    if (value.includes(",")) warn([`"${value}" is taken as one name. For several, repeat ${option.long}.`]);
    return [...earlier, value];
  });
}

export function withCallerOptions(base: Command): Command {
  return base
    .addOption(repeatable("--team <NAME>", "a team that the caller is in"))
    .addOption(repeatable("--role <NAME>", "a role that the caller has"))
    .addOption(repeatable("--scope <NAME>", "a scope that the caller's token has"));
}

export function callerOf(subject: string, { team, role, scope }: CallerOptions): Caller {
  return { subject, teams: team, roles: role, scopes: scope };
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) {
    throw new InvalidArgumentError("A port is a whole number from 0 to 65535.");
  }
  return Number(text);
}

function parseDirectory(text: string): string {
  if (text === "") throw new InvalidArgumentError("Name a folder.");
  return text;
}
