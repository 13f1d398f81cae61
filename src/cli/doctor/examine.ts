import type { Admin, ShownUpstream, TenantDocument } from "../../api/types.ts";
import { EXIT, Failure } from "../failure.ts";
import { Api } from "../gateway/api.ts";
import { type FoundGateway, isLoopback } from "../gateway/connect.ts";
import { checkAuditExport } from "./audit-export.ts";
import { attempt, DEADLINE_MS, type Finding, fault, READ_CONTROL_LOG, skipped, warning } from "./finding.ts";
import { checkAdmission, checkWorkers, NEEDS_TOKEN } from "./gateway.ts";
import { listWithNewToken, listWithOwnToken } from "./list.ts";
import { checkPublisher, checkSnapshot } from "./publication.ts";
import { checkIssuers, checkMetadata } from "./sign-in.ts";
import { checkUpstreams } from "./upstreams.ts";

export interface Examination extends FoundGateway {
  /** Left out, every tenant that the token may see. */
  tenant?: string;
  /** The server to list. Left out, the first that grants anything. */
  server?: string;
  /** A caller's token, to list with. */
  mcpToken?: string;
}

/** The findings about one tenant, or without `tenant` about the whole gateway. */
export interface Section {
  tenant?: string;
  findings: Finding[];
}

/** What an admin can see of a tenant. */
interface Inside {
  api: Api;
  mayWrite: boolean;
  document: TenantDocument;
  upstreams: ShownUpstream[];
}

/** Runs every check that the tokens allow. A tenant's public side is checked even while the control plane is down. */
export async function* examine(examination: Examination): AsyncGenerator<Section> {
  const { origin, token, tenant } = examination;
  const findings = await checkWorkers(origin);
  const [isEdgeUp, isControlUp] = findings.map(({ state }) => state === "ok");
  const api = token === undefined ? undefined : new Api(origin, token).within(DEADLINE_MS);
  const { findings: admitted = [], admission } = isControlUp ? await checkAdmission(api) : {};
  findings.push(...admitted);
  const tenants = tenant ? [tenant] : (admission?.tenants ?? []);
  if (isEdgeUp && tenants.length === 0) {
    const outcome = admission
      ? warning("There are none.", "Run `postern init`, then `postern apply`.")
      : skipped("None is named.", "Give --tenant.");
    findings.push({ check: "tenants", ...outcome });
  }
  yield { findings };

  if (!isEdgeUp) return;
  for (const name of tenants) {
    const admin = api && admission && { api: api.at("tenants", name), ...admission.admin };
    yield { tenant: name, findings: await checkTenant(name, examination, admin) };
  }
}

async function checkTenant(
  name: string,
  examination: Examination,
  admin?: Admin & { api: Api },
): Promise<Finding[]> {
  const tenantUrl = `${examination.origin}/t/${encodeURIComponent(name)}`;
  if (!admin) {
    const unchecked = {
      check: "issuers and upstreams",
      ...skipped("Only an admin can see them.", examination.token ? "Mend the faults above." : NEEDS_TOKEN),
    };
    return [unchecked, ...(await checkAsClient(tenantUrl, examination))];
  }

  const { api } = admin;
  let inside: Inside;
  try {
    const [document, upstreams] = await Promise.all([
      api.at("config").send<TenantDocument>("GET"),
      api.at("upstreams").list<ShownUpstream>(),
    ]);
    inside = { api, mayWrite: admin.access === "write", document, upstreams };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const remedy =
      error.exitCode === EXIT.unavailable ? READ_CONTROL_LOG : "Check --tenant and POSTERN_TENANT.";
    return [{ check: "document", ...fault(error.message, remedy) }];
  }
  const [publisher, issuers, upstreams] = await Promise.all([
    checkPublisher(api),
    checkIssuers(inside.document, tenantUrl, isLoopback(tenantUrl)),
    checkUpstreams(api, inside.upstreams, inside.mayWrite),
  ]);
  const exports = inside.document.export?.audit ? [await checkAuditExport(api)] : [];
  return [
    publisher,
    ...issuers,
    ...upstreams,
    ...exports,
    ...(await checkAsClient(tenantUrl, examination, inside)),
  ];
}

async function checkAsClient(
  tenantUrl: string,
  { server: given, mcpToken }: Examination,
  inside?: Inside,
): Promise<Finding[]> {
  const snapshot = await checkSnapshot(tenantUrl);
  if (snapshot.state !== "ok") return [snapshot];

  const servers = new Map(Object.entries(inside?.document.servers ?? {}));
  const name =
    given ?? servers.entries().find(([, { grants }]) => grants?.length)?.[0] ?? servers.keys().next().value;
  // The gateway hides which servers exist, so any name gets the challenge and the metadata.
  const endpoint = `${tenantUrl}/servers/${encodeURIComponent(name ?? "main")}/mcp`;
  const metadata = await checkMetadata(tenantUrl, endpoint);

  const list = await attempt(name ? `list of ${name}` : "list", READ_CONTROL_LOG, async () => {
    if (mcpToken && name) return listWithOwnToken(endpoint, mcpToken);
    if (!inside)
      return skipped(
        "It needs a token and a server.",
        "Set POSTERN_MCP_TOKEN to a caller's token, and give --server.",
      );
    if (!name) return warning("The tenant has no server.", "Add one to `servers` in the document.");
    const server = servers.get(name);
    if (!server) return fault("There is no such server.", "`postern status` lists the servers.");
    if (inside.mayWrite) return listWithNewToken(inside.api, endpoint, name, server);
    return skipped(
      "A read-only admin cannot issue a token for it.",
      "Set POSTERN_MCP_TOKEN to a caller's token.",
    );
  });
  return [snapshot, metadata, list];
}
