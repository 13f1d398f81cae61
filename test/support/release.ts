import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { projectPath } from "../../src/local/root.ts";
import { cleanUp } from "./clean-up.ts";

/** Version 0.1.0. What it stored must open in every later version. */
const RELEASE = "608edcbe9ea62d995c4239a18d4a3ea42d9dba62";

/** The release's source, from git history, on today's dependencies. A shallow clone needs `git fetch --unshallow`. */
export function checkOutRelease() {
  const root = mkdtempSync(join(tmpdir(), "postern-release-"));
  cleanUp(() => rmSync(root, { recursive: true }));
  const archive = join(root, "release.tar");
  execFileSync("git", ["archive", "--output", archive, RELEASE], { cwd: projectPath() });
  execFileSync("tar", ["-xf", archive], { cwd: root });
  symlinkSync(projectPath("node_modules"), join(root, "node_modules"));
  return {
    path: (file: string) => join(root, file),
    load: (file: string) => import(join(root, file)),
  };
}
