import type { VNode } from "preact";
import { send } from "../../api/client.ts";
import { Delete } from "../../editing/delete.tsx";
import { useDraft } from "../../editing/use-draft.ts";
import { count, revealed } from "../../format.ts";
import { useCatalogs } from "../../state/catalogs.ts";
import { useTenant } from "../../state/tenant.ts";
import { useAction } from "../../state/use-action.ts";
import { AddLink } from "../../ui/add-link.tsx";
import { Button } from "../../ui/button.tsx";
import { Health } from "../../ui/health.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Failure, Notice } from "../../ui/notice.tsx";
import { NotFound, Page, Stats, Tabs } from "../../ui/page.tsx";
import { Time } from "../../ui/text.tsx";
import { Account, takesAccount } from "./account.tsx";
import { Catalog } from "./catalog.tsx";
import { locationOf } from "./location.tsx";
import { Review } from "./review.tsx";
import { UpstreamSettings } from "./settings.tsx";

export function UpstreamPage({ name, tab = "catalog" }: { name: string; tab?: string }): VNode {
  const tenant = useTenant();
  const refresh = useAction();
  const catalog = useCatalogs([name]);
  const upstream = tenant.upstreams.find((other) => other.name === name);
  const draft = useDraft(["upstreams", name]);
  // If someone deletes the upstream in the middle of an edit, the draft stays in view.
  if (!upstream && draft.dirty) {
    return (
      <Page title={name} parent={["Upstreams", tenant.href("upstreams")]}>
        <UpstreamSettings draft={draft} />
      </Page>
    );
  }
  if (!upstream) return <NotFound what="upstream" back={tenant.href("upstreams")} />;

  const { status } = upstream;
  const { pending } = status.objects;
  const isExposed = Object.values(tenant.document.servers ?? {}).some(({ expose = {} }) =>
    Object.hasOwn(expose, name),
  );
  const check = (): Promise<void> =>
    send("POST", `${tenant.api}/upstreams/${name}/refresh?wait=true`).then(tenant.reload);
  const actions = tenant.canWrite && (
    <>
      <Button busy={refresh.busy} onClick={() => refresh.run(check)}>
        Check now
      </Button>
      <Delete section="upstreams" name={name}>
        <p>
          Its catalog, approvals and connected accounts go with it. A rollback brings back neither approvals
          nor accounts.
        </p>
      </Delete>
    </>
  );

  return (
    <Page
      title={name}
      about={locationOf(upstream)}
      parent={["Upstreams", tenant.href("upstreams")]}
      actions={actions}
    >
      <Failure error={refresh.error} />
      {status.error && !status.needsAccount && (
        <Notice tone="bad">
          <strong>
            {status.state === "down" ? "The last check failed." : "Nothing of this upstream is served."}
          </strong>
          <p>{revealed(status.error)}</p>
        </Notice>
      )}
      {status.failedCall && status.state !== "down" && (
        <Notice tone="warn">
          <strong>It answers checks, but a call has failed.</strong>
          <p>
            <Time at={status.failedCall.at} />: {revealed(status.failedCall.error)}
          </p>
        </Notice>
      )}
      {takesAccount(upstream) && <Account upstream={upstream} />}
      {status.state === "up" && !isExposed && (
        <Notice tone="info" action={<AddLink what="server" />}>
          Callers cannot reach this upstream until a server exposes it.
        </Notice>
      )}
      <Stats
        stats={[
          ["Health", <Health key="health" status={status} />],
          ["Protocol", status.protocol ?? "–"],
          ["Reported version", revealed(status.version ?? "–")],
          ["Checked", status.checkedAt ? <Time at={status.checkedAt} /> : "–"],
        ]}
      />
      <Tabs
        base={tenant.href("upstreams", name)}
        current={tab}
        tabs={[
          ["catalog", "Catalog"],
          ["review", pending > 0 ? `Review (${count(pending)})` : "Review"],
          ["settings", "Settings"],
        ]}
      />
      {tab === "settings" ? (
        <UpstreamSettings draft={draft} />
      ) : (
        <Loaded load={catalog}>
          {(objects) =>
            tab === "review" ? <Review upstream={name} objects={objects} /> : <Catalog objects={objects} />
          }
        </Loaded>
      )}
    </Page>
  );
}
