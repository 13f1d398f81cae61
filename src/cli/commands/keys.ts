import { Command } from "commander";
import type { Rotated } from "../../api/types.ts";
import { confirmByName } from "../confirm.ts";
import { WAIT } from "../gateway/api.ts";
import { connect } from "../gateway/connect.ts";
import { type GatewayOptions, gatewayCommand } from "../options.ts";
import { count, progress, report, warn } from "../terminal.ts";

const rotate = gatewayCommand("rotate")
  .description("Sign with new keys from now on. What the old ones signed stays good.")
  .option("--revoke", "also end every token, sign-in, session and task")
  .option("--yes", "do not ask before revoking")
  .action(async (options: GatewayOptions & { revoke?: boolean; yes?: boolean }) => {
    const { name, api } = await connect(options);
    const { revoke, yes } = options;
    const what = `This ends every token, sign-in, session and task of ${name}, those of admins and connectors too.`;
    if (revoke && !yes) await confirmByName(what, name);

    const rotated = await progress("Publishing", () =>
      api.at("keys", "rotate").send<Rotated>("POST", { body: { revoke }, query: WAIT }),
    );
    warn(rotated.warnings);
    const outcome = revoke
      ? "Nothing that the old ones signed works any more."
      : `Still accepted: ${count(rotated.previousKeys, "earlier set")}.`;
    report(options, rotated, [`The tenant ${name} has new keys. ${outcome}`]);
  });

export const keysCommand = new Command("keys")
  .description("Rotate a tenant's signing keys.")
  .addCommand(rotate);
