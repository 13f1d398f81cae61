import type { Hash, Sealed, ServerValue, UpstreamSettings } from "../../contracts/snapshot.ts";
import { policySecrets } from "../../policies/registry.ts";
import { isPersonal } from "../../upstream/credentials/account-auth.ts";
import { secretsOf as upstreamSecrets } from "../../upstream/credentials/index.ts";
import type { ServerConfig } from "../config/schema.ts";
import { pack } from "./chunks.ts";
import { compileDestination } from "./destination.ts";
import type { Exposed } from "./exposure.ts";
import { compileGrants } from "./grants.ts";
import type { CompileInput, NameOwner } from "./input.ts";
import { sortedSet } from "./order.ts";
import type { ChunkRecipe, CompiledServer } from "./output.ts";
import { pinnedOf, searchSettingsOf, shadowWarnings } from "./search-index.ts";
import { strayEntryWarnings } from "./stray-entries.ts";
import { type ServerSummary, summarizeServer } from "./summary.ts";
import type { Values } from "./values.ts";

export interface ServerOutput {
  compiled: CompiledServer;
  summary: ServerSummary;
  chunks: [Hash, ChunkRecipe][];
  owners: NameOwner[];
  reserved: NameOwner[];
}

export async function compileServer(
  name: string,
  server: ServerConfig,
  exposed: Exposed,
  input: CompileInput,
  values: Values,
): Promise<ServerOutput> {
  const { objects, chunks, segments } = await pack(exposed.served, {
    indexed: server.toolMode !== "list",
    pinned: new Set(pinnedOf(server, exposed.served)),
  });
  const { secrets } = secretsOf(server, exposed, input);

  const value: ServerValue = {
    name,
    epoch: input.keys.epoch,
    title: server.title,
    instructions: server.instructions,
    mode: server.mode,
    pageSize: server.pageSize,
    upstreams: upstreamsOf(exposed),
    policies: server.policies,
    secrets,
    objects,
    closedUris: exposed.closedUris,
    patterns: exposed.patterns,
    chunks: chunks.map(([hash]) => hash),
    search: await searchSettingsOf(
      server,
      exposed.sources,
      segments.map(([hash]) => hash),
      values,
    ),
    traces: tracesOf(input),
  };
  const entry = {
    name,
    allowedOrigins: server.allowedOrigins,
    requiredScopes: server.requiredScopes,
    grantScopes: sortedSet(server.grants.flatMap(({ scopes }) => scopes)),
    server: await values.add(value),
  };

  return {
    compiled: { entry, ...(await compileGrants(server.grants, objects, values)) },
    summary: summarizeServer(server, objects),
    chunks: [...chunks, ...segments],
    owners: exposed.owners,
    reserved: exposed.reserved,
  };
}

export function serverWarnings(
  name: string,
  server: ServerConfig,
  exposed: Exposed,
  input: CompileInput,
): string[] {
  const { missing } = secretsOf(server, exposed, input);
  const warnings = [
    ...exposed.warnings,
    ...unapprovedWarnings(exposed, input),
    ...shadowWarnings(server, exposed.served),
    ...sessionWarnings(server, exposed, input),
    ...strayEntryWarnings(server, exposed),
    ...upstreamsOf(exposed).flatMap((upstream) => signInWarning(upstream, input) ?? []),
    ...missing.map((secret) => `the secret ${JSON.stringify(secret)} is not set, so what needs it fails`),
  ];
  return warnings.map((warning) => `Server ${name}: ${warning}.`);
}

/** An upstream under review starts with no approvals, also when a rollback brings back one that was deleted. */
function unapprovedWarnings({ sources }: Exposed, { config, catalogs }: CompileInput): string[] {
  return sources
    .filter(({ name }) => config.upstreams[name]?.changes === "review")
    .filter(({ name, entries }) => {
      const states = new Set(entries.map(({ state }) => state));
      return !catalogs.has(name) || (states.has("pending") && !states.has("active"));
    })
    .map(({ name }) => `nothing of ${name} is served until its definitions are approved`);
}

/** Some credentials need the tenant to have `signIn`, and one cannot serve those who use it. */
function signInWarning({ name, auth }: UpstreamSettings, { config }: CompileInput): string | undefined {
  if (config.signIn === undefined) {
    return isPersonal(auth)
      ? `nobody can connect an account at ${name} until the tenant has signIn`
      : undefined;
  }
  if (auth?.type !== "token-exchange" || auth.subjectToken === "identity") return undefined;
  return `people who sign in through Postern cannot call ${name} until its auth has subjectToken: identity`;
}

/** Nothing fails when an upstream such as a browser forgets, so nothing else would tell an admin why it does. */
function sessionWarnings({ mode }: ServerConfig, { sources }: Exposed, { catalogs }: CompileInput): string[] {
  if (mode === "stateful") return [];
  return sources
    .filter(({ name }) => catalogs.get(name)?.profile.sessions)
    .map(
      ({ name }) =>
        `${name} hands out sessions, but gets a new one for each call, so it forgets all between calls; if it should remember, set mode: stateful`,
    );
}

function tracesOf({ config, secrets }: CompileInput): ServerValue["traces"] {
  const traces = config.export?.traces;
  const destination = traces && compileDestination(traces, secrets);
  return destination && { ...destination, sample: traces.sample };
}

function upstreamsOf({ sources }: Exposed): UpstreamSettings[] {
  return sources.flatMap(({ settings }) => settings ?? []);
}

function secretsOf(
  { policies }: ServerConfig,
  exposed: Exposed,
  input: CompileInput,
): { secrets: [string, Sealed][]; missing: string[] } {
  const names = sortedSet([
    ...upstreamsOf(exposed).flatMap(upstreamSecrets),
    ...policies.flatMap(policySecrets).map(([, name]) => name),
  ]);
  const secrets: [string, Sealed][] = [];
  const missing: string[] = [];
  for (const name of names) {
    const sealed = input.secrets.get(name);
    if (sealed === undefined) missing.push(name);
    else secrets.push([name, sealed]);
  }
  return { secrets, missing };
}
