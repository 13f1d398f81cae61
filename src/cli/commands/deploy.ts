import { Option } from "commander";
import { HAZARD_NAMES } from "../deploy/allow.ts";
import { DEFAULT_NAME, parseGatewayName } from "../deploy/names.ts";
import type { DeployOptions } from "../deploy/run.ts";
import { command, dataDirOption } from "../options.ts";

const ENVIRONMENT = `
Environment:
  DATABASE_URL           the Neon database, which no other gateway may use
  CLOUDFLARE_API_TOKEN   unless you have run \`wrangler login\`
  CLOUDFLARE_ACCOUNT_ID  if you have more than one account
  POSTERN_KEYRING and POSTERN_ADMIN_TOKEN are generated if unset, except in CI.
  A secret that a Worker already has is never replaced.`;

export const deployCommand = command("deploy")
  .description("Deploy or upgrade Postern on your Cloudflare account. Safe to run again.")
  .option(
    "--name <NAME>",
    "the gateway's name, with which those of its Workers, KV namespace and queues start",
    parseGatewayName,
    DEFAULT_NAME,
  )
  .option("--dry-run", "build the Workers and print the plan, with no account or network")
  .option("--settings <FILE>", "the domain and other settings (default: NAME.deploy.yaml, if it exists)")
  .addOption(
    new Option("--allow <HAZARD...>", "go on where a deploy stopped and named this").choices(HAZARD_NAMES),
  )
  .addOption(dataDirOption("generated keys are kept in its deploy/ folder, or with --name in deploy-NAME/"))
  .addHelpText("after", ENVIRONMENT)
  .action(async (options: DeployOptions) => {
    const { runDeploy } = await import("../deploy/run.ts");
    await runDeploy(options);
  });
