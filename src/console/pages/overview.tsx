import type { VNode } from "preact";
import type { Usage } from "../../api/types.ts";
import { get } from "../api/client.ts";
import { count, plural, revealed } from "../format.ts";
import { serverNames, useTenant } from "../state/tenant.ts";
import { useLive } from "../state/use-load.ts";
import { AddLink } from "../ui/add-link.tsx";
import { healthOf } from "../ui/health.tsx";
import { Link } from "../ui/link.tsx";
import { Notice, Warnings } from "../ui/notice.tsx";
import { Card, Page, Stats } from "../ui/page.tsx";
import { usePaging } from "../ui/paged.tsx";
import { ExportLag } from "./audit/export-lag.tsx";
import { FirstSteps } from "./first-steps.tsx";
import { ServerTable } from "./servers/list.tsx";
import { UpstreamTable } from "./upstreams/list.tsx";
import { CallsChart } from "./usage/charts.tsx";

export function Overview(): VNode {
  const tenant = useTenant();
  const { upstreams, api } = tenant;
  const servers = serverNames(tenant);
  const usage = useLive(api, () => get<Usage>(`${api}/usage?top=1`)).data;
  const healthy = upstreams.filter(({ status }) => healthOf(status) === "Healthy");
  const objects = upstreams.reduce(
    (sum, { status }) => sum + (status.withheld ? 0 : status.objects.active),
    0,
  );

  return (
    <Page
      title="Overview"
      about="Upstreams offer tools. Servers choose which of them each caller gets."
      actions={servers.length > 0 && <AddLink what="upstream" />}
    >
      <FirstSteps />
      {upstreams.length > 0 && (
        <Stats
          stats={[
            ["Healthy upstreams", `${count(healthy.length)} of ${count(upstreams.length)}`],
            ["Catalog objects", count(objects)],
            ["Servers", count(servers.length)],
            ["Audited calls, 24 hours", usage ? count(usage.total.calls) : "–"],
          ]}
        />
      )}
      <Attention />
      <Warnings warnings={tenant.status.warnings} />
      {usage && usage.total.calls > 0 && (
        <Card title="Audited calls" actions={<Link href={tenant.href("usage")}>All usage</Link>}>
          <CallsChart usage={usage} />
        </Card>
      )}
      {servers.length > 0 && <h2>Servers</h2>}
      {servers.length > 0 && <ServerTable />}
      {upstreams.length > 0 && <h2>Upstreams</h2>}
      {upstreams.length > 0 && <UpstreamTable />}
    </Page>
  );
}

function Attention(): VNode {
  const {
    upstreams,
    href,
    status: { auditExport },
  } = useTenant();
  const failing = upstreams
    .filter(({ status }) => status.error !== null)
    .map(({ name, status }) => (
      <Notice key={name} tone="bad" action={<Link href={href("upstreams", name)}>Inspect</Link>}>
        <strong>{name}</strong>: {revealed(status.error ?? "")}
      </Notice>
    ));
  const drifted = upstreams
    .filter(({ status }) => status.objects.pending > 0)
    .map(({ name, status }) => (
      <Notice
        key={`${name} review`}
        tone="warn"
        action={<Link href={href("upstreams", name, "review")}>Review</Link>}
      >
        <strong>{name}</strong> has {plural(status.objects.pending, "definition")} waiting for review.
      </Notice>
    ));
  const [notices, pager] = usePaging([...failing, ...drifted], 10);
  return (
    <>
      {auditExport?.error && (
        <ExportLag status={auditExport} action={<Link href={href("audit")}>Inspect</Link>} />
      )}
      {notices}
      {pager}
    </>
  );
}
