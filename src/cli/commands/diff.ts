import { EXIT } from "../failure.ts";
import { readOverlaid } from "../files/overlays.ts";
import { connect } from "../gateway/connect.ts";
import { describeEdit, preview, replaceDocument } from "../gateway/edits.ts";
import { documentArgument, type GatewayOptions, gatewayCommand, overlaysArgument } from "../options.ts";
import { report, warn } from "../terminal.ts";

export const diffCommand = gatewayCommand("diff")
  .description("Show what applying a document would change.")
  .addArgument(documentArgument())
  .addArgument(overlaysArgument())
  .option("--check", `exit with ${EXIT.checkFailed} if it would change anything`)
  .action(async (file: string, overlays: string[], options: GatewayOptions & { check?: boolean }) => {
    const source = await readOverlaid(file, overlays);
    const { api } = await connect(options);
    const previewed = await preview(replaceDocument(api, source));

    warn(previewed.warnings);
    report(options, previewed, describeEdit(previewed));
    if (options.check && previewed.changed) process.exitCode = EXIT.checkFailed;
  });
