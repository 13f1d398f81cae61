import { InvalidArgumentError, Option } from "commander";
import { AUDIT_FORMATS, type AuditFormat, auditText } from "../../api/audit-text.ts";
import type { AuditEntry } from "../../api/types.ts";
import { LIMITS } from "../../platform/limits.ts";
import type { Api, Request } from "../gateway/api.ts";
import { connect } from "../gateway/connect.ts";
import { type GatewayOptions, gatewayCommand } from "../options.ts";
import { count, listing, note, report, reportPart } from "../terminal.ts";

/** Each is the API's parameter of the same name in camel case, but `--tool` is its `name`. */
const FILTERS = [
  new Option("--kind <KIND>", "default: changes and calls").choices(["change", "call", "sign-in", "refusal"]),
  new Option("--actor <ACTOR>", "changes by this admin: operator, or sub:SUBJECT"),
  new Option("--action <ACTION>", "changes of this kind, such as secret.put"),
  new Option("--subject <SUBJECT>", "by this caller"),
  new Option("--token-id <ID>", "made with this token"),
  new Option("--team <TEAM>", "calls by this team's members"),
  new Option("--client <CLIENT>", "from this client, by its exact name"),
  new Option("--ip <ADDRESS>", "from this address"),
  new Option("--server <SERVER>", "to this server"),
  new Option("--method <METHOD>", "calls of this MCP method"),
  new Option("--upstream <UPSTREAM>", "calls to this upstream"),
  new Option("--tool <TOOL>", "calls of this tool, prompt or URI, by the upstream's own name"),
  new Option("--outcome <OUTCOME>", "that ended this way, such as denied"),
  new Option("--status <STATUS>", "refusals with this status")
    .choices(["401", "403"])
    .implies({ kind: "refusal" }),
  new Option("--trace-id <ID>", "calls in this trace"),
  new Option("--request-id <ID>", "with this id, from a log line, an approval or a failed sign-in"),
  new Option("--since <SINCE>", "from this date or time on, such as 2026-12-01 (UTC)"),
  new Option("--until <UNTIL>", "before this date or time"),
  new Option("--cursor <CURSOR>", "continue an earlier listing"),
];

type AuditOptions = GatewayOptions & { format?: AuditFormat; limit?: number };
type Page = { items: AuditEntry[]; nextCursor?: string };

function queryOf(values: Record<string, string | undefined>): Request["query"] {
  const names = FILTERS.map((filter) => filter.attributeName());
  return Object.fromEntries(names.map((name) => [name === "tool" ? "name" : name, values[name]]));
}

function rowOf(entry: AuditEntry): string[] {
  if (entry.kind === "change") return [entry.at, entry.actor, `${entry.action} ${entry.target ?? ""}`];
  if (entry.kind === "sign-in")
    return [entry.at, entry.subject ?? "", `sign-in ${entry.step}`, entry.server ?? "", entry.outcome];
  if (entry.kind === "refusal") {
    const what = entry.omitted ? `${entry.reason}: ${count(entry.omitted, "refusal")}` : entry.reason;
    const where = entry.server ?? entry.route ?? `(${entry.endpoint})`;
    return [entry.at, entry.subject ?? entry.ip ?? "", what, where, String(entry.status)];
  }
  const name = entry.upstream ? `${entry.upstream}/${entry.name}` : entry.name;
  return [entry.at, entry.subject, name, entry.server, entry.outcome];
}

async function* pagesOf(
  audit: Api,
  query: Request["query"],
  most = Number.POSITIVE_INFINITY,
): AsyncGenerator<AuditEntry[]> {
  let cursor = query?.cursor;
  let left = most;
  do {
    const limit = String(Math.min(left, LIMITS.defaultPageSize));
    const page = await audit.send<Page>("GET", { query: { ...query, limit, cursor }, exact: true });
    yield page.items;
    left -= page.items.length;
    cursor = page.nextCursor;
  } while (cursor !== undefined && left > 0);
}

function parseLimit(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) < 1)
    throw new InvalidArgumentError("Use a whole number, at least 1.");
  return Number(text);
}

export const auditCommand = gatewayCommand("audit")
  .description("List admins' changes, audited calls, sign-ins or refusals, newest first.")
  .addOption(
    new Option("--format <FORMAT>", "print every matching entry as CSV or as JSON lines")
      .choices(AUDIT_FORMATS)
      .conflicts("json"),
  )
  .option("--limit <LIMIT>", "at most this many (default: 100, or all with --format)", parseLimit)
  .action(async (options: AuditOptions) => {
    const audit = (await connect(options)).api.at("audit");
    const query = queryOf(auditCommand.opts());
    if (options.format) {
      for await (const text of auditText(options.format, pagesOf(audit, query, options.limit)))
        await reportPart(text);
      return;
    }
    const page = await audit.send<Page>("GET", {
      query: { ...query, limit: options.limit?.toString() },
      exact: true,
    });
    const heading = ["TIME", "WHO", "WHAT", "SERVER", "OUTCOME"];
    report(options, page, listing("such entries", heading, page.items.map(rowOf)));
    if (page.nextCursor) note(`For older entries, add --cursor ${page.nextCursor}`);
  });

for (const filter of FILTERS) auditCommand.addOption(filter.helpGroup("Filters:"));
