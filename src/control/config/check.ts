import { LIMITS } from "../../platform/limits.ts";
import { urlProblem } from "../../platform/url-guard.ts";
import { policySecrets, policyUrls } from "../../policies/registry.ts";
import { isObject } from "../../protocol/json.ts";
import { authHeaderOf, headerSecretsOf, secretOf, tokenUrlOf } from "../../upstream/credentials/index.ts";
import { earlyFaults } from "./early-faults.ts";
import { destinationsOf } from "./export.ts";
import { type Fault, fault, faultsOf, MOST_FAULTS, type Path } from "./faults.ts";
import { type ServerConfig, type TenantConfig, tenantSchema, type UpstreamConfig } from "./schema.ts";

/** What a document is checked against, besides itself. */
export interface Surroundings {
  /** Whether URLs may be http on loopback. */
  local: boolean;
  hasSecret(name: string): boolean;
  certificateProblem(binding: string): string | undefined;
}

export type Checked = { config: TenantConfig; faults?: undefined } | { config?: undefined; faults: Fault[] };

/** Something outside the document that it names, and where. */
type Reference = [path: Path, value: string];

/** Checks the document's form, then how its parts fit each other and their surroundings. */
export function checkDocument(document: unknown, surroundings: Surroundings): Checked {
  const parsed = checkForm(document);
  if (parsed.faults) return parsed;

  const { config } = parsed;
  const faults = meaningFaults(config, surroundings).take(MOST_FAULTS).toArray();
  return faults.length > 0 ? { faults } : { config };
}

function checkForm(document: unknown): Checked {
  const excess = limitFaults(document).toArray();
  if (excess.length > 0) return { faults: excess };
  const foreign = transportFaults(document).take(MOST_FAULTS).toArray();
  if (foreign.length > 0) return { faults: foreign };
  const early = earlyFaults(tenantSchema, document);
  if (early.length > 0) return { faults: early };
  const parsed = tenantSchema.safeParse(document);
  return parsed.success ? { config: parsed.data } : { faults: faultsOf(parsed.error) };
}

function* meaningFaults(config: TenantConfig, surroundings: Surroundings): Generator<Fault> {
  yield* issuerFaults(config);
  yield* signInFaults(config);
  yield* urlFaults(config, surroundings);
  yield* secretFaults(config, surroundings);
  for (const [name, upstream] of Object.entries(config.upstreams)) {
    yield* locationFaults(["upstreams", name], upstream);
    yield* upstreamFaults(name, upstream, surroundings);
  }
  for (const [name, server] of Object.entries(config.servers)) yield* serverFaults(name, server, config);
  for (const [name, { headers }] of destinationsOf(config.export)) {
    yield* headerFaults(["export", name], { headers, forwardHeaders: [] });
  }
}

export function* secretReferences(config: TenantConfig): Generator<Reference> {
  for (const [name, upstream] of Object.entries(config.upstreams)) {
    const secret = secretOf(upstream.auth);
    if (secret !== undefined) yield [["upstreams", name, "auth", "secret"], secret];
    for (const [header, secret] of headerSecretsOf(upstream)) {
      yield [["upstreams", name, "headers", header, "secret"], secret];
    }
  }
  if (config.signIn?.secret !== undefined) yield [["signIn", "secret"], config.signIn.secret];
  yield* policyReferences(config, policySecrets);
  for (const [name, destination] of destinationsOf(config.export)) {
    for (const [header, secret] of headerSecretsOf(destination)) {
      yield [["export", name, "headers", header, "secret"], secret];
    }
  }
}

function* urlReferences(config: TenantConfig): Generator<Reference> {
  for (const [name, { issuer, jwksUrl }] of Object.entries(config.issuers)) {
    yield [["issuers", name, "issuer"], issuer];
    if (jwksUrl !== undefined) yield [["issuers", name, "jwksUrl"], jwksUrl];
  }
  for (const [name, { url, openapi, auth }] of Object.entries(config.upstreams)) {
    if (url !== undefined) yield [["upstreams", name, "url"], url];
    if (openapi?.startsWith("/") === false) yield [["upstreams", name, "openapi"], openapi];
    const tokenUrl = tokenUrlOf(auth);
    if (tokenUrl !== undefined) yield [["upstreams", name, "auth", "tokenUrl"], tokenUrl];
    if (auth?.type === "oauth" && auth.issuer) yield [["upstreams", name, "auth", "issuer"], auth.issuer];
  }
  yield* policyReferences(config, policyUrls);
  for (const [name, { url }] of destinationsOf(config.export)) yield [["export", name, "url"], url];
}

function* policyReferences(config: TenantConfig, fieldsOf: typeof policyUrls): Generator<Reference> {
  for (const [name, { policies }] of Object.entries(config.servers)) {
    for (const [index, policy] of policies.entries()) {
      for (const [field, value] of fieldsOf(policy))
        yield [["servers", name, "policies", index, ...field.split(".")], value];
    }
  }
}

function* urlFaults(config: TenantConfig, { local }: Surroundings): Generator<Fault> {
  for (const [path, url] of urlReferences(config)) {
    const problem = urlProblem(url, local);
    if (problem !== undefined) yield fault(path, problem);
  }
}

function* secretFaults(config: TenantConfig, surroundings: Surroundings): Generator<Fault> {
  for (const [path, name] of secretReferences(config)) {
    // The name is not repeated: it may be the secret itself, pasted in the wrong place.
    if (!surroundings.hasSecret(name)) yield fault(path, "No secret has this name; set the secret first");
  }
}

/** Checked before the form, since filling in the defaults of 400,000 servers would exhaust memory. */
function* limitFaults(document: unknown): Generator<Fault> {
  const limits = { upstreams: LIMITS.tenantUpstreams, servers: LIMITS.tenantServers };
  for (const [section, limit] of Object.entries(limits)) {
    const parts = isObject(document) ? document[section] : undefined;
    if (isObject(parts) && Object.keys(parts).length > limit) {
      yield fault([section], `Past the limit of ${limit} ${section} in a tenant`);
    }
  }
}

/** Such an upstream fails the form too, but in words that would not say why. */
function* transportFaults(document: unknown): Generator<Fault> {
  const upstreams = isObject(document) && isObject(document.upstreams) ? document.upstreams : {};
  for (const [name, upstream] of Object.entries(upstreams)) {
    if (!isObject(upstream)) continue;
    const { command, url, protocol } = upstream;
    const refuse = (key: string, transport: string): Fault =>
      fault(
        ["upstreams", name, key],
        `${transport} is not supported here; serve it with \`postern connect\`, and name that connector`,
      );
    if (command !== undefined) yield refuse("command", "stdio");
    if (typeof url === "string" && /^stdio\b/i.test(url)) yield refuse("url", "stdio");
    if (protocol === "2024-11-05") yield refuse("protocol", "The 2024 HTTP+SSE transport");
  }
}

function* issuerFaults(config: TenantConfig): Generator<Fault> {
  const issuers = Object.entries(config.issuers);
  const urls = new Set<string>();
  const prefixes = new Set<string | undefined>();
  for (const [name, { issuer, audiences, require, prefix }] of issuers) {
    if (audiences?.length && require === undefined) {
      const advice =
        "name the claims that bind a token to this tenant, or write {} if the issuer is yours alone";
      yield fault(["issuers", name, "require"], `Needed with audiences: ${advice}`);
    }
    if (issuers.length > 1 && (prefix === undefined || prefixes.has(prefix))) {
      yield fault(["issuers", name, "prefix"], "With two issuers or more, each needs its own prefix");
    }
    if (urls.has(issuer)) yield fault(["issuers", name, "issuer"], "Another entry has the same issuer");
    urls.add(issuer);
    prefixes.add(prefix);
  }
}

function* signInFaults({ signIn, issuers }: TenantConfig): Generator<Fault> {
  if (signIn === undefined) return;
  const { issuer, clientId, secret } = signIn;
  if (issuer === undefined) {
    if (clientId ?? secret) yield fault(["signIn", "issuer"], "Needed with clientId or secret");
    return;
  }
  if (!Object.hasOwn(issuers, issuer)) yield fault(["signIn", "issuer"], `There is no issuer "${issuer}"`);
  if (clientId === undefined) yield fault(["signIn", "clientId"], "Needed with issuer");
}

function* locationFaults(
  path: Path,
  { url, connector, server, clientCertificate }: UpstreamConfig,
): Generator<Fault> {
  if (connector === undefined) {
    if (server !== undefined)
      yield fault([...path, "server"], "Names an entry of a connector, so it needs connector");
  } else {
    if (url !== undefined)
      yield fault([...path, "url"], "Not with connector: the address is in the connector's own file");
    if (clientCertificate)
      yield fault([...path, "clientCertificate"], "A connector presents no client certificate");
  }
}

function* upstreamFaults(name: string, upstream: UpstreamConfig, around: Surroundings): Generator<Fault> {
  const { clientCertificate } = upstream;
  const problem = clientCertificate && around.certificateProblem(clientCertificate);
  if (problem) yield fault(["upstreams", name, "clientCertificate"], problem);
  yield* headerFaults(["upstreams", name], upstream);
  yield* openApiFaults(["upstreams", name], upstream);
  yield* accountFaults(["upstreams", name, "auth"], upstream);
}

function* accountFaults(path: Path, { auth, connector, openapi }: UpstreamConfig): Generator<Fault> {
  if (auth?.type === "personal-key" && auth.check !== undefined && openapi === undefined)
    yield fault([...path, "check"], "Only for a REST API; an MCP server is asked for its tools");
  if (auth?.type !== "oauth") return;
  if (auth.secret !== undefined && auth.clientId === undefined)
    yield fault([...path, "clientId"], "Needed with secret");
  if (connector !== undefined && auth.issuer === undefined)
    yield fault([...path, "issuer"], "Needed with connector, behind which no OAuth metadata is looked for");
}

function* openApiFaults(path: Path, { openapi, protocol, watch }: UpstreamConfig): Generator<Fault> {
  if (openapi === undefined) return;
  if (protocol !== "auto")
    yield fault([...path, "protocol"], "A REST API speaks no MCP version; leave this out");
  if (watch) yield fault([...path, "watch"], "A REST API sends no notifications; leave this out");
}

/** Each header has one source: `auth`, `headers` or the caller. */
function* headerFaults(
  path: Path,
  { auth, headers = {}, forwardHeaders }: Pick<UpstreamConfig, "auth" | "headers" | "forwardHeaders">,
): Generator<Fault> {
  const names = Object.keys(headers);
  if (names.length > LIMITS.upstreamHeaders) {
    return yield fault([...path, "headers"], `Past the limit of ${LIMITS.upstreamHeaders} headers`);
  }
  const sources = new Map([[authHeaderOf(auth), "auth"]]);
  for (const header of names) {
    const source = sources.get(header.toLowerCase());
    if (source) yield fault([...path, "headers", header], `${source} already sets this header`);
    else sources.set(header.toLowerCase(), "headers");
  }
  for (const [index, header] of forwardHeaders.entries()) {
    const source = sources.get(header.toLowerCase());
    if (source) yield fault([...path, "forwardHeaders", index], `${source} already sets this header`);
  }
}

function* serverFaults(name: string, server: ServerConfig, config: TenantConfig): Generator<Fault> {
  for (const upstream of Object.keys(server.expose)) {
    if (!Object.hasOwn(config.upstreams, upstream)) {
      yield fault(["servers", name, "expose", upstream], `There is no upstream "${upstream}"`);
    }
  }
  if (new Set(server.grants.flatMap(({ to }) => to)).size > LIMITS.serverPrincipals) {
    const message = `Past the limit of ${LIMITS.serverPrincipals} principals in a server; grant to teams instead`;
    yield fault(["servers", name, "grants"], message);
  }
}
