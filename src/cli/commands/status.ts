import { describeLag } from "../../api/audit-text.ts";
import type { ShownServer, ShownUpstream, TenantStatus } from "../../api/types.ts";
import { EXIT } from "../failure.ts";
import { offerLinks } from "../gateway/accounts.ts";
import { connect } from "../gateway/connect.ts";
import { connectorTable, listConnectors } from "../gateway/connectors.ts";
import { isHealthy, upstreamTable } from "../gateway/upstreams.ts";
import { type GatewayOptions, gatewayCommand } from "../options.ts";
import { report, table, warn } from "../terminal.ts";

export const statusCommand = gatewayCommand("status")
  .description(
    "Show the tenant's revision, its audit export's lag, its upstreams' health, its connectors and its servers' endpoints.",
  )
  .option("--check", `exit with ${EXIT.checkFailed} unless every upstream is up and served`)
  .action(async (options: GatewayOptions & { check?: boolean }) => {
    const { name, api } = await connect(options);
    const [tenant, upstreams, servers, connectors] = await Promise.all([
      api.send<TenantStatus>("GET"),
      api.at("upstreams").list<ShownUpstream>(),
      api.at("servers").list<ShownServer>(),
      listConnectors(api),
    ]);

    const waiting = tenant.publishing ? "; a change is waiting to be published" : "";
    const endpoints = servers.map((server) => [server.name, server.endpoint]);
    const sections = [
      upstreamTable(upstreams),
      connectorTable(connectors),
      table(["SERVER", "ENDPOINT"], endpoints),
    ];
    warn(tenant.warnings);
    report(options, { ...tenant, upstreams, servers, connectors }, [
      `Tenant ${name}: version ${tenant.version}, revision ${tenant.revision}${waiting}`,
      ...(tenant.auditExport ? [`Audit export: ${describeLag(tenant.auditExport)}`] : []),
      ...sections.flatMap((lines) => (lines.length > 0 ? ["", ...lines] : [])),
      ...(await offerLinks(api, upstreams, options)),
    ]);
    if (options.check && !upstreams.every(isHealthy)) process.exitCode = EXIT.checkFailed;
  });
