import type { BuiltWorkers } from "../src/local/build.ts";
import { VERSION_2025, VERSION_2026 } from "../src/protocol/versions.ts";
import { accountSubjects } from "./accounts.ts";
import { stdioSubjects } from "./connector.ts";
import { constant, handshaking, parsing, passThrough, startBare } from "./rig/bare.ts";
import { ANSWER, isAnswer, toolCall } from "./rig/catalog.ts";
import type { Gateway } from "./rig/gateway.ts";
import { CONNECTIONS, type Subject } from "./rig/load.ts";
import { openSession, startMcpProxy } from "./rig/mcp-proxy.ts";
import { type Post, post, resultOf } from "./rig/messages.ts";
import { signedInToken } from "./rig/sign-in.ts";
import { configOf, memberToken, personOf, serverOf } from "./rig/tenant.ts";
import { MANNERS, type MannerName, TRACES_PATH } from "./rig/upstream.ts";

const CALLERS = 5000;

const POLICIES = [
  { use: "deny", when: "args.limit > 50 && !('admin' in caller.roles)", message: "Too many records." },
  { use: "redact", detect: ["email", "credit-card", "us-ssn", "secrets"] },
];

/** What a row's subjects are started with. They are stopped with `resources`. */
export interface Setting {
  workers: BuiltWorkers;
  upstreamOrigin: string;
  gateway: Gateway;
  token: string;
  resources: AsyncDisposableStack;
}

export interface Row {
  title: string;
  subjects(setting: Setting): Promise<[postern: Subject, ...Subject[]]>;
}

export const ROWS: Record<string, Row> = {
  "call-2026": {
    title: "`tools/call`, 2026 upstream",
    subjects: (setting) => besideBoth(setting, "modern"),
  },
  "call-2025": {
    title: "`tools/call`, 2025 upstream with no handshake",
    subjects: (setting) => besideBoth(setting, "older"),
  },
  list: { title: "`tools/list`, 100 tools", subjects: lists },
  tools: {
    title: "`tools/call` spread over 10,000 tools",
    subjects: async (setting) => [
      postern(setting, "wide"),
      { ...postern(setting, "modern"), name: "Postern, 100 tools" },
    ],
  },
  search: { title: "`search_tools` over 10,000 tools", subjects: searches },
  code: { title: "`run_code` that makes one call", subjects: scripts },
  callers: { title: "`tools/call` from 5,000 callers", subjects: manyCallers },
  "sign-in": {
    title: "`tools/call` with the token of a sign-in",
    subjects: async ({ gateway, token }) => [
      postern({ gateway, token: await signedInToken(gateway.endpoint("modern"), token) }, "modern"),
      { ...postern({ gateway, token }, "modern"), name: "Postern, issued token" },
    ],
  },
  sse: {
    title: "`tools/call`, 2025 upstream that answers over SSE",
    subjects: async (setting) => [postern(setting, "streaming"), await bare(setting, "streaming")],
  },
  handshake: {
    title: "`tools/call`, 2025 upstream with a handshake",
    subjects: async (setting) => [
      postern(setting, "handshaking"),
      await bare(setting, "handshaking", handshaking),
    ],
  },
  connector: {
    title: "`tools/call`, stdio server behind a connector",
    subjects: ({ gateway, resources }) => stdioSubjects(gateway, resources),
  },
  accounts: {
    title: "`tools/call` from 1,000 people with their own accounts",
    subjects: ({ workers, upstreamOrigin, resources }) => accountSubjects(workers, upstreamOrigin, resources),
  },
  policies: {
    title: "`tools/call` with `deny` and `redact`",
    subjects: async (setting) => [
      { ...postern(setting, "modern"), url: setting.gateway.endpoint("guarded") },
      { ...postern(setting, "modern"), name: "Postern, no policy" },
    ],
  },
  traces: { title: "`tools/call` with every call traced", subjects: tracedCalls },
};

export function throughputConfig(upstreamOrigin: string): object {
  const config = configOf(upstreamOrigin, ["modern", "wide", "older", "streaming", "handshaking"]);
  config.servers.guarded = serverOf("modern", POLICIES);
  config.servers.searched = { ...serverOf("wide"), toolMode: "search" };
  config.servers.scripted = { ...serverOf("modern"), toolMode: "code" };
  const people = Array.from({ length: CALLERS }, (_, index) => `sub:${personOf(index)}`);
  config.servers.named = serverOf("modern", [], people);
  return { ...config, signIn: { accessSeconds: 86_400 } };
}

/** One call to each tool, from a client of the upstream's own era, which is all that a bare Worker can serve. */
function calls({ token }: Pick<Setting, "token">, manner: MannerName): Post[] {
  const { version, tools } = MANNERS[manner];
  return Array.from({ length: tools }, (_, index) => toolCall(version, token, index));
}

export function postern(setting: Pick<Setting, "gateway" | "token">, manner: MannerName): Subject {
  const { endpoint, pid } = setting.gateway;
  return { name: "Postern", url: endpoint(manner), pid, requests: calls(setting, manner), isRight: isAnswer };
}

async function bare(setting: Setting, manner: MannerName, script = passThrough): Promise<Subject> {
  const { workers, upstreamOrigin, resources } = setting;
  const { origin, pid } = resources.use(await startBare(workers.edge, script(`${upstreamOrigin}/${manner}`)));
  return { ...postern(setting, manner), name: "Bare Worker", url: origin, pid };
}

async function mcpProxy(setting: Setting, manner: MannerName): Promise<Subject> {
  const { origin, pid } = setting.resources.use(await startMcpProxy(`${setting.upstreamOrigin}/${manner}`));
  const subject = { ...postern(setting, manner), name: "mcp-proxy", url: `${origin}/mcp`, pid };
  if (MANNERS[manner].version !== VERSION_2025) return subject;

  const sessions = await Promise.all(Array.from({ length: CONNECTIONS }, () => openSession(subject.url)));
  for (const [index, { headers }] of subject.requests.entries()) {
    headers["mcp-session-id"] = String(sessions[index % CONNECTIONS]);
  }
  return subject;
}

async function besideBoth(setting: Setting, manner: MannerName): ReturnType<Row["subjects"]> {
  return [
    postern(setting, manner),
    await bare(setting, manner),
    { ...(await bare(setting, manner, parsing)), name: "Parsing Worker" },
    await mcpProxy(setting, manner),
  ];
}

async function lists(setting: Setting): ReturnType<Row["subjects"]> {
  const request = post(VERSION_2026, setting.token, "tools/list", {});
  const subject = {
    ...postern(setting, "modern"),
    requests: Array.from({ length: CONNECTIONS }, () => request),
    isRight: (reply: string) => (resultOf(reply).tools as unknown[]).length === MANNERS.modern.tools,
  };
  const reply = await (await fetch(subject.url, request)).text();
  const { origin, pid } = setting.resources.use(await startBare(setting.workers.edge, constant(reply)));
  return [subject, { ...subject, name: "Constant Worker", url: origin, pid }];
}

/** The hardest case: each query but for its number matches every tool. */
async function searches(setting: Setting): ReturnType<Row["subjects"]> {
  const requests = Array.from({ length: 1000 }, (_, index) =>
    post(VERSION_2026, setting.token, "tools/call", {
      name: "search_tools",
      arguments: { query: `find the newest records with a label in collection ${index}` },
    }),
  );
  const isRight = (reply: string): boolean =>
    (resultOf(reply).structuredContent as { tools: unknown[] }).tools.length === 5;
  const call = postern(setting, "wide");
  return [
    { ...call, url: setting.gateway.endpoint("searched"), requests, isRight },
    { ...call, name: "Postern, a plain call" },
  ];
}

async function scripts(setting: Setting): ReturnType<Row["subjects"]> {
  const code = 'return await tools.search_0({ query: "open incidents" })';
  const request = post(VERSION_2026, setting.token, "tools/call", { name: "run_code", arguments: { code } });
  const call = postern(setting, "modern");
  return [
    {
      ...call,
      url: setting.gateway.endpoint("scripted"),
      requests: Array.from({ length: CONNECTIONS }, () => request),
      isRight: (reply) => isAnswer(reply, JSON.stringify(ANSWER)),
    },
    { ...call, name: "Postern, a plain call" },
  ];
}

/** Traces are a setting of the whole tenant, so the traced calls go to another. */
async function tracedCalls(setting: Setting): ReturnType<Row["subjects"]> {
  const { gateway, upstreamOrigin } = setting;
  const traces = { url: upstreamOrigin + TRACES_PATH };
  const config = { ...configOf(upstreamOrigin, ["modern"]), export: { traces } };
  await gateway.api("PUT", "/config?wait=true", config, "traced");
  const token = await memberToken(gateway, 0, "traced");
  return [
    { ...postern({ gateway, token }, "modern"), url: gateway.endpoint("modern", "traced") },
    { ...postern(setting, "modern"), name: "Postern, no traces" },
  ];
}

/** Each is granted by name, and so has a snapshot of their own. */
async function manyCallers(setting: Setting): ReturnType<Row["subjects"]> {
  const requests: Post[] = [];
  for (let index = 0; index < CALLERS; index++) {
    const token = await memberToken(setting.gateway, index);
    requests.push(toolCall(VERSION_2026, token, index % MANNERS.modern.tools));
  }
  const one = { ...postern(setting, "modern"), url: setting.gateway.endpoint("named") };
  return [
    { ...one, requests },
    { ...one, name: "Postern, one caller" },
  ];
}
