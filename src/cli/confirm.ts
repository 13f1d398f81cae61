import { createInterface } from "node:readline/promises";
import { EXIT, Failure } from "./failure.ts";
import { note } from "./terminal.ts";

/** Before a change that cannot be undone, has the user type the tenant's name. A script passes --yes instead. */
export async function confirmByName(consequence: string, name: string): Promise<void> {
  if (!process.stdin.isTTY) throw new Failure(`${consequence} Add --yes to go on.`, EXIT.usage);
  note(consequence);
  using prompt = createInterface({ input: process.stdin, output: process.stderr });
  const typed = await prompt.question("Type the tenant's name to go on: ").catch(() => "");
  if (typed.trim() !== name) throw new Failure("That is not its name. Nothing was changed.");
}
