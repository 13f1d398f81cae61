import type { ShownServer, ShownUpstream } from "../../api/types.ts";
import { readOverlaid } from "../files/overlays.ts";
import { offerLinks } from "../gateway/accounts.ts";
import { connect } from "../gateway/connect.ts";
import { describeEdit, publish, replaceDocument } from "../gateway/edits.ts";
import { describeHealth } from "../gateway/upstreams.ts";
import { documentArgument, type GatewayOptions, gatewayCommand, overlaysArgument } from "../options.ts";
import { report, warn } from "../terminal.ts";

export const applyCommand = gatewayCommand("apply")
  .description("Replace the tenant's document, and wait until it is published.")
  .addArgument(documentArgument())
  .addArgument(overlaysArgument())
  .action(async (file: string, overlays: string[], options: GatewayOptions) => {
    const source = await readOverlaid(file, overlays);
    const { name: tenant, api } = await connect(options);
    const applied = await publish(replaceDocument(api, source));
    const servers = await api.at("servers").list<ShownServer>();
    const upstreams = await api.at("upstreams").list<ShownUpstream>();
    const endpoints = servers.map(({ endpoint }) => endpoint);

    warn(applied.warnings);
    report(options, { tenant, ...applied, endpoints }, [
      ...describeEdit(applied),
      "",
      // The diff was made before any poll, so it cannot say what a new upstream brought.
      `Tenant ${tenant} is at revision ${applied.revision}. ${describeHealth(upstreams)}`,
      ...endpoints,
      ...(await offerLinks(api, upstreams, options)),
    ]);
  });
