import type { Finding } from "../doctor/finding.ts";
import { EXIT } from "../failure.ts";
import { findGateway, tokenIn } from "../gateway/connect.ts";
import { type GatewayOptions, gatewayCommand } from "../options.ts";
import { count, note, report } from "../terminal.ts";

const ENVIRONMENT = `
It checks what its tokens allow, and without --tenant every tenant that they may see.
POSTERN_MCP_TOKEN is a caller's token to list with. Unset, a write admin issues one that lasts seconds.
The exit code is ${EXIT.checkFailed} if there is a fault.`;

const INDENT = " ".repeat("warning  ".length);

function describe({ check, state, detail, remedy }: Finding): string[] {
  const label = (state === "fault" ? "FAULT" : state).padEnd(INDENT.length);
  return [`${label}${check}: ${detail}`, ...(remedy ? [`${INDENT}-> ${remedy}`] : [])];
}

export const doctorCommand = gatewayCommand("doctor")
  .description("Check a gateway from the outside, and say what to do about each fault.")
  .option("--server <NAME>", "the server whose tools to list; default: the first that grants anything")
  .addHelpText("after", ENVIRONMENT)
  .action(async (options: GatewayOptions & { server?: string }) => {
    const { examine } = await import("../doctor/examine.ts");
    const gateway = findGateway(options);
    const examination = {
      ...gateway,
      tenant: options.tenant,
      server: options.server,
      mcpToken: tokenIn("POSTERN_MCP_TOKEN"),
    };

    note(`Checking ${gateway.origin}...`);
    const checks: (Finding & { tenant?: string })[] = [];
    for await (const { tenant, findings } of examine(examination)) {
      checks.push(...findings.map((finding) => ({ tenant, ...finding })));
      if (!options.json)
        report(options, undefined, [
          ...(tenant ? ["", `Tenant ${tenant}`] : []),
          ...findings.flatMap(describe),
        ]);
    }

    const total = (state: Finding["state"]): number => checks.filter((check) => check.state === state).length;
    const healthy = total("fault") === 0;
    report(options, { origin: gateway.origin, healthy, checks }, [
      "",
      `${count(total("fault"), "fault")}, ${count(total("warning"), "warning")}, ${total("skipped")} skipped, ${total("ok")} ok.`,
    ]);
    if (!healthy) process.exitCode = EXIT.checkFailed;
  });
