import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { AuditEntry } from "../../../api/types.ts";
import { plural, pretty, revealed } from "../../format.ts";
import { type Option, SelectField, TextField, TimeField } from "../../forms/fields.tsx";
import { Form } from "../../forms/form.tsx";
import { serverNames, useTenant } from "../../state/tenant.ts";
import { useAction } from "../../state/use-action.ts";
import { usePages } from "../../state/use-pages.ts";
import { Button } from "../../ui/button.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Badge, Failure, type Tone } from "../../ui/notice.tsx";
import { Page } from "../../ui/page.tsx";
import { type Column, Table, TimePager } from "../../ui/table.tsx";
import { Code, Named } from "../../ui/text.tsx";
import { describeChange } from "../change-names.ts";
import { Coverage } from "../usage/coverage.tsx";
import { describeSignIn } from "./describe-sign-in.ts";
import { downloadAudit } from "./download.ts";
import { ExportLag } from "./export-lag.tsx";

const TONES = new Map<string, Tone>([
  ["ok", "good"],
  ["input-required", "info"],
  ["task", "info"],
  ["held", "info"],
  ["error", "bad"],
  ["failed", "bad"],
  ["invalid", "bad"],
  ["denied", "warn"],
  ["limited", "warn"],
  ["unknown", "warn"],
  ["cancelled", "plain"],
]);

const KINDS: Option[] = [
  [undefined, "Changes and calls"],
  ["change", "Changes"],
  ["call", "Calls"],
  ["sign-in", "Sign-ins"],
  ["refusal", "Refusals"],
];

const clock = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
});

function anyOf(values: Iterable<string>): Option[] {
  return [[undefined, "Any"], ...Array.from(values, (value): Option => [value, value])];
}

function eventOf(entry: AuditEntry): VNode | string {
  if (entry.kind === "change") return describeChange(entry);
  if (entry.kind === "sign-in") return describeSignIn(entry);
  if (entry.kind === "refusal") {
    const { reason, omitted, route } = entry;
    return revealed(
      omitted ? `${reason}: ${plural(omitted, "refusal")}` : `${route ? `${route}: ` : ""}${reason}`,
    );
  }
  return <Named name={entry.upstream ? `${entry.upstream}/${entry.name}` : entry.name} />;
}

function outcomeOf(entry: AuditEntry): VNode {
  if (entry.kind === "change") return <Badge tone="info">change</Badge>;
  if (entry.kind === "refusal") return <Badge tone="warn">{entry.status}</Badge>;
  return <Badge tone={TONES.get(entry.outcome)}>{entry.outcome}</Badge>;
}

/** Takes an admin with or without `sub:`, and a tool as the table writes it, after its upstream. */
function queryOf(filters: Record<string, string>): Record<string, string> {
  const { actor } = filters;
  const [, upstream, name] = /^([a-z\d][a-z\d-]{0,62})\/(.+)/.exec(filters.name ?? "") ?? [];
  return {
    ...(filters.status && { kind: "refusal" }),
    ...filters,
    ...(actor && actor !== "operator" && !actor.startsWith("sub:") && { actor: `sub:${actor}` }),
    ...(upstream && name && { upstream, name }),
  };
}

export function Audit(): VNode {
  const tenant = useTenant();
  const [filters, setFilters] = useState<unknown>({});
  const query = queryOf(filters as Record<string, string>);
  const entries = usePages<AuditEntry>(`${tenant.api}/audit`, query);
  const [csv, lines] = [useAction(), useAction()];
  const { auditExport } = tenant.status;
  const [shown, setShown] = useState<AuditEntry>();

  const columns: Column<AuditEntry>[] = [
    ["Time", ({ at }) => <time dateTime={at}>{clock.format(new Date(at))}</time>],
    ["Event", eventOf, "main"],
    ["Who", (entry) => revealed(entry.kind === "change" ? entry.actor : (entry.subject ?? entry.ip ?? ""))],
    ["Server", (entry) => entry.kind !== "change" && entry.server],
    ["Outcome", outcomeOf],
    ["Actions", (entry) => <Button onClick={() => setShown(entry)}>Details</Button>, "buttons"],
  ];

  return (
    <Page
      title="Audit log"
      about="Every change by an admin, every call that an audit policy covers, sign-ins and refusals."
      actions={
        <>
          <Button busy={csv.busy} onClick={() => csv.run(() => downloadAudit(tenant, query, "csv"))}>
            Download CSV
          </Button>
          <Button busy={lines.busy} onClick={() => lines.run(() => downloadAudit(tenant, query, "jsonl"))}>
            Download JSON lines
          </Button>
          <Button onClick={() => Promise.all([entries.reload(), tenant.reload()])}>Refresh</Button>
        </>
      }
    >
      <Failure error={csv.error ?? lines.error} />
      {auditExport && <ExportLag status={auditExport} />}
      <Coverage />
      <Form value={filters} onChange={setFilters}>
        <div class="grid four">
          <SelectField path={["kind"]} label="Show" options={KINDS} />
          <SelectField path={["server"]} label="Server" options={anyOf(serverNames(tenant))} />
          <SelectField path={["outcome"]} label="Outcome" options={anyOf(TONES.keys())} />
          <TextField path={["name"]} label="Tool" placeholder="Upstream's own name" />
          <TextField path={["subject"]} label="Caller" placeholder="Exact subject" />
          <TextField path={["actor"]} label="Admin" placeholder="operator, or a subject" />
          <TimeField path={["since"]} label="From" />
          <TimeField path={["until"]} label="Until" />
        </div>
        <details>
          <summary>More filters</summary>
          <div class="grid four">
            <SelectField path={["status"]} label="Refused with" options={anyOf(["401", "403"])} />
            <TextField path={["action"]} label="Action" placeholder="Such as secret.put" />
            <TextField path={["team"]} label="Team" />
            <TextField path={["client"]} label="Client" placeholder="Exact name" />
            <TextField path={["ip"]} label="IP address" />
            <TextField path={["tokenId"]} label="Token id" />
            <TextField path={["traceId"]} label="Trace id" />
            <TextField path={["requestId"]} label="Request id" />
          </div>
        </details>
      </Form>
      <Loaded load={entries}>
        {({ items }) => <Table items={items} columns={columns} keyOf={({ id }) => id} />}
      </Loaded>
      <TimePager pages={entries} />
      {shown && (
        <Dialog title="Audit entry" onClose={() => setShown(undefined)}>
          <Code text={pretty(shown)} />
        </Dialog>
      )}
    </Page>
  );
}
