import { setTimeout as sleep } from "node:timers/promises";
import type { IssuedToken, NewToken, Server } from "../../api/types.ts";
import { isObject } from "../../protocol/json.ts";
import type { Api } from "../gateway/api.ts";
import { count } from "../terminal.ts";
import { fault, type Outcome, ok, READ_EDGE_LOG, warning } from "./finding.ts";
import { type Answer, describeAnswer, listTools } from "./request.ts";

/** A token that expires at once needs no revocation, which would publish a revision. The second is for a slow link. */
const TOKEN_SECONDS = [2, 10];

export async function listWithOwnToken(endpoint: string, token: string): Promise<Outcome> {
  const remedy =
    "Check that POSTERN_MCP_TOKEN is current. `postern explain SERVER SUBJECT` shows what its grants give.";
  return outcomeOf(await listTools(endpoint, token), remedy);
}

/** Lists as a caller whom the server grants something, with a token that has expired by the time this returns. */
export async function listWithNewToken(
  tenant: Api,
  endpoint: string,
  name: string,
  server: Server,
): Promise<Outcome> {
  const caller = grantedCaller(server);
  if (!caller) return warning("The server grants nothing to anyone.", "Add to its `grants`.");
  const remedy = `\`postern explain ${name} SUBJECT\` shows what the grants give, and why.`;

  async function list(lifetimes: number[]): Promise<Answer> {
    const [expiresInSeconds = 0, ...longer] = lifetimes;
    const body = { ...caller, label: "postern doctor", servers: [name], expiresInSeconds };
    const { token } = await tenant.at("tokens").send<IssuedToken>("POST", { body });
    // The expiry is rounded up to a whole second.
    const [answer] = await Promise.all([listTools(endpoint, token), sleep((expiresInSeconds + 1) * 1000)]);
    return hasExpired(answer) && longer.length > 0 ? list(longer) : answer;
  }
  return outcomeOf(await list(TOKEN_SECONDS), remedy);
}

function hasExpired(answer: Answer): boolean {
  return answer.status === 401 && /expired/i.test(describeAnswer(answer));
}

/** It takes a person's own name only if no grant is to anything else. */
function grantedCaller({ grants = [], requiredScopes }: Server): NewToken | undefined {
  const granted = grants.flatMap(({ to, scopes = [] }) => to.map((principal) => ({ principal, scopes })));
  const chosen = granted.find(({ principal }) => !principal.startsWith("sub:")) ?? granted[0];
  if (!chosen) return undefined;
  const named = (prefix: string): string[] =>
    chosen.principal.startsWith(prefix) ? [chosen.principal.slice(prefix.length)] : [];
  return {
    subject: named("sub:")[0] ?? "postern-doctor",
    teams: named("team:"),
    roles: named("role:"),
    scopes: [...new Set([...chosen.scopes, ...(requiredScopes?.list ?? [])])],
  };
}

function outcomeOf(answer: Answer, accessRemedy: string): Outcome {
  const { result } = answer.json;
  if (!isObject(result) || !Array.isArray(result.tools))
    return fault(describeAnswer(answer), answer.status >= 500 ? READ_EDGE_LOG : accessRemedy);
  const tools = `${count(result.tools.length, "tool")}${result.nextCursor ? " on the first page" : ""}`;
  const detail = `${tools}, from revision ${answer.headers.get("postern-revision")}.`;
  return result.tools.length > 0 ? ok(detail) : warning(detail, accessRemedy);
}
