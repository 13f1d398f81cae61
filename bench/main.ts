import { Argument, program } from "commander";
import { buildWorkers } from "../src/local/build.ts";
import { benchCold } from "./cold.ts";
import { benchLarge } from "./large.ts";
import { benchProfile } from "./profile.ts";
import { positive } from "./rig/options.ts";
import { printMachine } from "./rig/report.ts";
import { startUpstream } from "./rig/upstream.ts";
import { ROWS } from "./rows.ts";
import { benchThroughput, type Pace } from "./throughput.ts";

const NAMES = [...Object.keys(ROWS), "large", "cold", "profile"];

program
  .name("npm run bench --")
  .description("Measures the gateway beside a bare Worker and mcp-proxy, and prints Markdown.")
  .addArgument(new Argument("[rows...]", "what to measure").choices(NAMES).default(NAMES, "all"))
  .option("--rounds <count>", "rounds for each server in a row", positive, 21)
  .option("--seconds <count>", "length of a round", positive, 1)
  .parse();

const [names]: string[][] = program.processedArgs;
const chosen = new Set(names);
const rows = Object.entries(ROWS).flatMap(([name, row]) => (chosen.has(name) ? [row] : []));

printMachine();
const workers = await buildWorkers();
await using upstream = await startUpstream();
if (rows.length > 0) await benchThroughput(workers, upstream.origin, rows, program.opts<Pace>());
if (chosen.has("large")) await benchLarge(workers, upstream.origin);
if (chosen.has("cold")) await benchCold(workers, upstream.origin);
if (chosen.has("profile")) await benchProfile(workers, upstream.origin);
