import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Admin } from "../api/types.ts";
import { send } from "./api/client.ts";
import { drafts, setAuthor } from "./editing/drafts.ts";
import { plural } from "./format.ts";
import { hrefOf, route } from "./state/route.ts";
import { signOut } from "./state/session.ts";
import { useStore } from "./state/store.ts";
import type { TenantData } from "./state/tenant.ts";
import { Button } from "./ui/button.tsx";
import { Question } from "./ui/confirm.tsx";
import { Icon, type IconName } from "./ui/icon.tsx";
import { Link } from "./ui/link.tsx";
import { Badge } from "./ui/notice.tsx";
import { MissedFailures, Toast } from "./ui/toast.tsx";

const MENU: [heading: string, [section: IconName, label: string][]][] = [
  [
    "Gateway",
    [
      ["overview", "Overview"],
      ["upstreams", "Upstreams"],
      ["servers", "Servers"],
    ],
  ],
  [
    "Access",
    [
      ["people", "People"],
      ["sign-in", "Sign-in"],
      ["tokens", "Tokens"],
      ["secrets", "Secrets"],
    ],
  ],
  [
    "Activity",
    [
      ["approvals", "Approvals"],
      ["usage", "Usage"],
      ["audit", "Audit log"],
      ["revisions", "Revisions"],
    ],
  ],
  [
    "Advanced",
    [
      ["export", "Export"],
      ["document", "Document"],
    ],
  ],
];

interface Props {
  admin?: Admin;
  tenant?: string;
  data?: TenantData;
  children: ComponentChildren;
}

export function Shell({ admin, tenant, data, children }: Props): VNode {
  const [open, setOpen] = useState(false);
  useEffect(() => route.subscribe(() => setOpen(false)), []);
  return (
    <div class="shell">
      <header class={open ? "sidebar open" : "sidebar"}>
        <div class="row brand">
          <img src="/console/_/icon.svg" alt="" width={26} height={26} />
          <span class="grow">Postern</span>
          <button
            type="button"
            class="icon-button"
            aria-label="Menu"
            aria-expanded={open}
            onClick={() => setOpen(!open)}
          >
            <Icon name="menu" />
          </button>
        </div>
        <nav aria-label="Main">
          {tenant ? (
            <>
              <TenantLabel admin={admin} tenant={tenant} data={data} />
              <Menu tenant={tenant} />
              <Unpublished tenant={tenant} />
            </>
          ) : (
            <Link class="item" href={hrefOf("_")} current>
              <Icon name="tenants" /> Tenants
            </Link>
          )}
        </nav>
        <div class="row account">
          <div class="grow">
            <div class="clip">{admin?.actor}</div>
            {admin?.access === "read" && <Badge tone="warn">Read-only</Badge>}
          </div>
          <SignOut admin={admin} />
        </div>
      </header>
      <main>
        <MissedFailures />
        {children}
        <Toast />
      </main>
    </div>
  );
}

function TenantLabel({ admin, tenant, data }: Omit<Props, "children">): VNode {
  const label = (
    <span class="grow">
      <strong class="clip">{tenant}</strong>
      <span class="muted small">
        {data?.status.publishing ? "Publishing…" : `Revision ${data?.status.revision ?? "…"}`}
      </span>
    </span>
  );
  if (admin?.tenant) return <div class="tenant">{label}</div>;
  return (
    <Link class="tenant" href={hrefOf("_")}>
      {label}
      <span class="unseen">Switch tenant</span>
      <Icon name="switch" />
    </Link>
  );
}

function Menu({ tenant }: { tenant: string }): VNode {
  const [, page = "overview"] = useStore(route);
  const current = page.replace(/^new-(.*)/, "$1s");
  return (
    <>
      {MENU.map(([heading, items]) => (
        <div key={heading}>
          <p class="heading">{heading}</p>
          {items.map(([section, label]) => (
            <Link
              key={section}
              class="item"
              href={section === "overview" ? hrefOf(tenant) : hrefOf(tenant, section)}
              current={section === current}
            >
              <Icon name={section} /> {label}
            </Link>
          ))}
        </div>
      ))}
    </>
  );
}

/** Links to the drafts, so that none is forgotten on a page that the admin has left. */
function Unpublished({ tenant }: { tenant: string }): VNode | null {
  const pages = [...useStore(drafts).keys()]
    .map((key) => key.split("/"))
    .filter(([owner]) => owner === tenant);
  if (pages.length === 0) return null;
  return (
    <div>
      <p class="heading">Unpublished</p>
      {pages.map((path) => (
        <Link key={path.join()} class="item" href={hrefOf(...path)}>
          <Icon name="draft" /> <span class="clip">Draft of {path[2] ?? path[1]?.replace("-", " ")}</span>
        </Link>
      ))}
    </div>
  );
}

function SignOut({ admin }: Pick<Props, "admin">): VNode {
  const { size } = useStore(drafts);
  const [asking, setAsking] = useState(false);

  async function leave(): Promise<void> {
    // The tab forgets the token whether or not the gateway can be told.
    if (admin?.signedIn) await send("DELETE", `/tenants/${admin.tenant}/login`).catch(() => {});
    setAuthor(undefined);
    signOut();
  }

  return (
    <>
      <Button onClick={size > 0 ? () => setAsking(true) : leave}>Sign out</Button>
      {asking && (
        <Question
          verb="Discard"
          subject="your edits and sign out"
          onConfirm={leave}
          onClose={() => setAsking(false)}
        >
          <p>You have {plural(size, "unpublished draft")}. Signing out leaves nothing for the next person.</p>
        </Question>
      )}
    </>
  );
}
