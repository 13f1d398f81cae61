import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { projectPath } from "../../src/local/root.ts";
import { cleanUp } from "./clean-up.ts";

/** Version 0.1.0. What it stored must open in every later version. */
const RELEASE = "608edcbe9ea62d995c4239a18d4a3ea42d9dba62";

/** Whether git has the release. A shallow clone or a plain copy does not, and is told why its tests are skipped. */
export function hasRelease() {
  if (spawnSync("git", ["cat-file", "-e", RELEASE], { cwd: projectPath() }).status === 0) return true;
  process.stderr.write(
    `Skipping the upgrade tests: this checkout lacks the released commit ${RELEASE}. Use a full clone, or run \`git fetch --unshallow\`.\n`,
  );
  return false;
}

/** The release's source, from git history, on today's dependencies. */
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
