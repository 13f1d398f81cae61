import { utf8Length } from "../../platform/byte-string.ts";
import { MiB } from "../../platform/limits.ts";

/** Catalogs come from upstreams, so these keep a server within KV's values and a Worker's memory whatever they send. */
export const SERVER_BYTES = {
  oneDefinition: 4 * MiB,
  definitions: 64 * MiB,
  names: 8 * MiB,
  closedUris: 4 * MiB,
  capabilities: 4 * MiB,
} as const;

export const TENANT_BYTES = {
  /** The exposed names of all its servers. A publication holds each several times over. */
  names: 5 * MiB,
  /** Their upstream settings, closed URIs, and the originals of shortened names. */
  routes: 12 * MiB,
  instructions: 4 * MiB,
  reservations: 4 * MiB,
  /** The definitions of tools with `overrides.arguments`, which the compiler reads. */
  shapedDefinitions: 8 * MiB,
} as const;

export function jsonBytes(value: unknown): number {
  return utf8Length(JSON.stringify(value));
}

export function inMiB(bytes: number): string {
  return `${bytes / MiB} MiB`;
}
