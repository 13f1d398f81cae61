import { Command } from "commander";
import { stopRequested, stopWithParent } from "../../local/supervisor.ts";
import { portOption } from "../options.ts";
import { report } from "../terminal.ts";

export const samplesCommand = new Command("samples")
  .description("Run a sample OAuth server, REST API, identity provider and trace collector on 127.0.0.1.")
  .addOption(portOption("their one origin", 3001))
  .option("--stdio", "be a sample stdio server instead")
  .action(async ({ port, stdio }: { port: number; stdio?: boolean }) => {
    if (stdio) {
      const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
      const { calcServer } = await import("../../local/demo/upstreams.ts");
      return await calcServer().connect(new StdioServerTransport());
    }
    const { serveCompany } = await import("../../local/demo/company.ts");
    const server = await serveCompany(port, (lines) => report({}, undefined, lines));
    await Promise.race([stopRequested(), new Promise<void>(stopWithParent)]);
    await server.close();
  });
