import { readFileSync } from "node:fs";
import { Command } from "commander";
import { projectPath } from "../local/root.ts";
import { UserError } from "../local/user-error.ts";
import { accountCommand } from "./commands/account.ts";
import { applyCommand } from "./commands/apply.ts";
import { approvalsCommand } from "./commands/approvals.ts";
import { approveCommand } from "./commands/approve.ts";
import { auditCommand } from "./commands/audit.ts";
import { connectCommand } from "./commands/connect.ts";
import { deployCommand } from "./commands/deploy.ts";
import { devCommand } from "./commands/dev.ts";
import { diffCommand } from "./commands/diff.ts";
import { doctorCommand } from "./commands/doctor.ts";
import { explainCommand } from "./commands/explain.ts";
import { exportCommand } from "./commands/export.ts";
import { importCommand } from "./commands/import.ts";
import { initCommand } from "./commands/init.ts";
import { keysCommand } from "./commands/keys.ts";
import { loginCommand, logoutCommand } from "./commands/login.ts";
import { migrateCommand } from "./commands/migrate.ts";
import { peopleCommand } from "./commands/people.ts";
import { refreshCommand } from "./commands/refresh.ts";
import { rollbackCommand } from "./commands/rollback.ts";
import { samplesCommand } from "./commands/samples.ts";
import { secretCommand } from "./commands/secret.ts";
import { statusCommand } from "./commands/status.ts";
import { tenantCommand } from "./commands/tenant.ts";
import { tokenCommand } from "./commands/token.ts";
import { upstreamCommand } from "./commands/upstream.ts";
import { validateCommand } from "./commands/validate.ts";
import { describeFault, EXIT, Failure } from "./failure.ts";
import { noteLines, type OutputOptions, report } from "./terminal.ts";

/* Commands load zod, Postgres, Miniflare and wrangler only when they run, so that the others start quickly. */
const GROUPS = {
  "Run:": [devCommand, connectCommand, deployCommand, migrateCommand, samplesCommand],
  "Sign in:": [loginCommand, logoutCommand],
  "Configure:": [initCommand, validateCommand, diffCommand, applyCommand, exportCommand, importCommand],
  "Operate:": [
    statusCommand,
    doctorCommand,
    refreshCommand,
    tokenCommand,
    keysCommand,
    peopleCommand,
    approvalsCommand,
    secretCommand,
    accountCommand,
    explainCommand,
    approveCommand,
    rollbackCommand,
    upstreamCommand,
    auditCommand,
    tenantCommand,
  ],
};

function explainMisuse(command: Command): void {
  command
    .showHelpAfterError("Add --help to see the usage.")
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT.usage));
  command.commands.forEach(explainMisuse);
}

function fail(error: UserError, output: OutputOptions): void {
  const { exitCode, faults, message } = error instanceof Failure ? error : new Failure(error.message);
  for (const fault of faults) noteLines(describeFault(fault));
  noteLines(`error: ${message}`);
  report(output, { error: message, faults }, []);
  process.exitCode = exitCode;
}

const { description, version } = JSON.parse(readFileSync(projectPath("package.json"), "utf8"));
const program = new Command("postern").description(description).version(version);
for (const [heading, commands] of Object.entries(GROUPS)) {
  for (const command of commands) program.addCommand(command.helpGroup(heading));
}
explainMisuse(program);

let output: OutputOptions = {};
program.hook("preAction", (_program, command) => {
  output = command.opts();
});
// A reader such as `head` may stop early.
process.stdout.on("error", (error) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  fail(error, output);
}
