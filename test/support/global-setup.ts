import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildWorkers } from "../../src/local/build.ts";
import { startStack } from "../../src/local/stack.ts";
import { newDataDir } from "./data-dir.ts";

/** Bundles the Workers once, and starts the stack that test files share. */
export default async function setup(project) {
  const scratch = await mkdtemp(join(tmpdir(), "postern-test-"));
  const removeScratch = () => rm(scratch, { recursive: true, force: true });
  try {
    const workers = await buildWorkers();
    await writeFile(join(scratch, "workers.json"), JSON.stringify(workers));
    // Tests count what reaches an upstream, so here nothing polls unasked: no cron, and no report of a failed call.
    delete workers.edge.durableObjects.SCHEDULER;
    const stack = await startStack({ port: 0, dataDir: await newDataDir(scratch), workers });
    project.provide("scratch", scratch);
    project.provide("sharedStack", { url: stack.url, adminToken: stack.adminToken });
    return () => stack.stop().finally(removeScratch);
  } catch (error) {
    await removeScratch();
    throw error;
  }
}
