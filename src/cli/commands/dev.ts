import { Command } from "commander";
import type { DevOptions } from "../../local/dev.ts";
import { supervised } from "../../local/supervisor.ts";
import { dataDirOption, portOption } from "../options.ts";

export const devCommand = new Command("dev")
  .description("Run all of Postern on this machine, bound to 127.0.0.1.")
  .addOption(portOption("the one origin", 8787))
  .addOption(dataDirOption("where all state is kept, keys included"))
  .option(
    "--servers <FILE>",
    "serve the entries of this MCP client's config at one URL, in place of the demo",
  )
  .option("--no-demo", "skip the demo tenant and its sample upstreams")
  .option("--database-url <URL>", "use this Postgres instead of the embedded one")
  .addHelpText(
    "after",
    "\nPOSTERN_ADMIN_TOKEN sets the operator's token. Unset, one is generated, stored and printed.",
  )
  .action(({ servers: file, ...options }: Omit<DevOptions, "servers"> & { servers?: string }) =>
    supervised(async () => {
      // Loaded here, so that the supervisor and the other commands do not pay for Miniflare and Postgres.
      const { runDev } = await import("../../local/dev.ts");
      const servers =
        file === undefined
          ? undefined
          : await (await import("../connect/local.ts")).localServers(file, options.port);
      await runDev({ ...options, servers, adminToken: process.env.POSTERN_ADMIN_TOKEN || undefined });
    }),
  );
