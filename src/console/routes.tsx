import type { VNode } from "preact";
import { People } from "./pages/access/people.tsx";
import { SignInSettings } from "./pages/access/sign-in-settings.tsx";
import { Approvals } from "./pages/approvals.tsx";
import { Audit } from "./pages/audit/page.tsx";
import { DocumentPage } from "./pages/document/page.tsx";
import { ExportSettings } from "./pages/export-settings.tsx";
import { Overview } from "./pages/overview.tsx";
import { Revisions } from "./pages/revisions.tsx";
import { Secrets } from "./pages/secrets.tsx";
import { Servers } from "./pages/servers/list.tsx";
import { NewServer } from "./pages/servers/new.tsx";
import { ServerPage } from "./pages/servers/server.tsx";
import { Tokens } from "./pages/tokens.tsx";
import { Upstreams } from "./pages/upstreams/list.tsx";
import { NewUpstream } from "./pages/upstreams/new.tsx";
import { UpstreamPage } from "./pages/upstreams/upstream.tsx";
import { UsagePage } from "./pages/usage/usage.tsx";
import { route } from "./state/route.ts";
import { useStore } from "./state/store.ts";
import { useTenant } from "./state/tenant.ts";
import { NotFound } from "./ui/page.tsx";

const PAGES = new Map([
  ["", Overview],
  ["upstreams", Upstreams],
  ["new-upstream", NewUpstream],
  ["servers", Servers],
  ["new-server", NewServer],
  ["people", People],
  ["sign-in", SignInSettings],
  ["tokens", Tokens],
  ["secrets", Secrets],
  ["approvals", Approvals],
  ["usage", UsagePage],
  ["audit", Audit],
  ["revisions", Revisions],
  ["export", ExportSettings],
  ["document", DocumentPage],
]);

/** The page at /console/TENANT/SECTION/NAME/TAB. */
export function TenantPage(): VNode {
  const tenant = useTenant();
  const [, section = "", name, tab] = useStore(route);
  if (name && section === "upstreams") return <UpstreamPage key={name} name={name} tab={tab} />;
  if (name && section === "servers") return <ServerPage key={name} name={name} tab={tab} />;
  const Shown = PAGES.get(section);
  return Shown ? <Shown /> : <NotFound what="page" back={tenant.href()} />;
}
