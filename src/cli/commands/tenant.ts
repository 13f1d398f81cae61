import { setTimeout } from "node:timers/promises";
import { Command } from "commander";
import type { DeletedTenant, ListedTenant, TenantStatus } from "../../api/types.ts";
import { confirmByName } from "../confirm.ts";
import { type Api, Refusal } from "../gateway/api.ts";
import { connectGateway } from "../gateway/connect.ts";
import { type GatewayOptions, operatorCommand } from "../options.ts";
import { listing, progress, report, warn } from "../terminal.ts";

const RECHECK_MS = 2000;

/** It asks with GET, since another DELETE could reach a new tenant of the name. */
async function isBeingDeleted(tenant: Api): Promise<boolean> {
  try {
    return (await tenant.send<TenantStatus>("GET")).deleting;
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) return false;
    throw error;
  }
}

const list = operatorCommand("list")
  .description("List the tenants.")
  .action(async (options: GatewayOptions) => {
    const items = await connectGateway(options).api.at("tenants").list<ListedTenant>();
    const rows = items.map(({ name, revision, createdAt, deleting }) => [
      name,
      revision,
      createdAt,
      deleting ? "being deleted" : "active",
    ]);
    report(options, { items }, listing("tenants", ["NAME", "REVISION", "CREATED", "STATE"], rows));
  });

const remove = operatorCommand("delete")
  .description("Delete a tenant and all that is stored for it. This cannot be undone.")
  .argument("<name>")
  .option("--yes", "do not ask first")
  .action(async (name: string, options: GatewayOptions & { yes?: boolean }) => {
    const tenant = connectGateway({ ...options, tenant: name }).api.at("tenants", name);
    await tenant.send("GET");
    const what = `This erases the tenant ${name}: its document, secrets, tokens, people and audit log.`;
    if (!options.yes) await confirmByName(what, name);

    await progress("Deleting", async () => {
      const { finished, warnings } = await tenant.send<DeletedTenant>("DELETE");
      warn(warnings);
      while (!finished && (await isBeingDeleted(tenant))) await setTimeout(RECHECK_MS);
    });
    report(options, { tenant: name, finished: true }, [`Deleted the tenant ${name}.`]);
  });

export const tenantCommand = new Command("tenant")
  .description("List and delete tenants, with the operator's token.")
  .addCommand(list)
  .addCommand(remove);
