import { describeFault } from "../failure.ts";
import { readOverlaid } from "../files/overlays.ts";
import { isLoopback, originOf } from "../gateway/connect.ts";
import { command, documentArgument, overlaysArgument, urlOption } from "../options.ts";
import { count, type OutputOptions, report, warn } from "../terminal.ts";

export const validateCommand = command("validate")
  .description("Check a document without contacting a gateway.")
  .addArgument(documentArgument())
  .addArgument(overlaysArgument())
  .addOption(urlOption())
  .action(async (file: string, overlays: string[], options: OutputOptions & { url?: string }) => {
    const { checkOffline } = await import("../files/check-offline.ts");
    const source = await readOverlaid(file, overlays);
    const validated = checkOffline(source, !options.url || isLoopback(originOf(options.url)));

    const { upstreams, servers, secrets, localOnly } = validated;
    warn(localOnly.map((fault) => `${describeFault(fault)} once deployed`));
    report(options, validated, [
      `${source.file} is valid: ${count(upstreams.length, "upstream")}, ${count(servers.length, "server")}.`,
      ...secrets.map((name) => `It needs the secret ${name}.`),
    ]);
  });
