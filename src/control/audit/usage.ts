import * as z from "zod";
import { invalid } from "../api/problem.ts";
import { fault } from "../config/faults.ts";
import { type Database, readTogether, type Statement } from "../store/database.ts";
import { callFilterSchema, matching, periodSchema } from "./filters.ts";
import { calls } from "./kinds/calls.ts";

const COVERAGE = "Only calls that an audit policy recorded are counted, within the retention period.";
const INTERVAL_MS = { minute: 60_000, hour: 3_600_000, day: 86_400_000 } as const;
const MOST_POINTS = 1500;
const MOST_POINTS_BY_DEFAULT = 200;

const intervalSchema = z.enum(["minute", "hour", "day"]);

export const usageQuerySchema = z.object({
  ...periodSchema.shape,
  ...callFilterSchema.shape,
  interval: intervalSchema
    .optional()
    .describe("The width of a point of `series`. By default it fits the period."),
  top: z.coerce.number().int().min(1).max(1000).default(100).describe("How many of the busiest to list."),
});

const figuresSchema = z.object({
  calls: z.int(),
  errors: z.int().describe("Outcomes `error`, `failed` and `invalid`."),
  denied: z.int().describe("Outcomes `denied`, `limited` and `unknown`."),
  latencyMs: z
    .object({ p50: z.int(), p95: z.int(), p99: z.int() })
    .nullable()
    .describe("Of the calls that an upstream answered or failed; null if there were none."),
});

export const usageSchema = z
  .object({
    coverage: z.string(),
    since: z.iso.datetime(),
    until: z.iso.datetime(),
    interval: intervalSchema,
    total: figuresSchema,
    series: z.array(figuresSchema.extend({ at: z.iso.datetime() })),
    servers: z.array(figuresSchema.extend({ server: z.string() })),
    tools: z.array(figuresSchema.extend({ method: z.string(), upstream: z.string(), name: z.string() })),
    subjects: z.array(figuresSchema.extend({ subject: z.string() })),
  })
  .meta({ id: "Usage" });

type UsageQuery = z.output<typeof usageQuerySchema>;
type Usage = z.output<typeof usageSchema>;
type Figures = Usage["total"];

const NO_CALLS: Figures = { calls: 0, errors: 0, denied: 0, latencyMs: null };

const REACHED = "filter (where outcome in ('ok', 'input-required', 'error', 'failed'))";
const percentile = (rank: number): string =>
  `'p${rank}', percentile_disc(${rank / 100}) within group (order by duration_ms) ${REACHED}`;
const FIGURES = `
  count(*)::integer as calls,
  (count(*) filter (where outcome in ('error', 'failed', 'invalid')))::integer as errors,
  (count(*) filter (where outcome in ('denied', 'limited', 'unknown')))::integer as denied,
  case when count(*) ${REACHED} > 0 then json_build_object(${[50, 95, 99].map(percentile).join(", ")}) end
    as "latencyMs"`;

interface Timeline {
  since: string;
  until: string;
  interval: Usage["interval"];
  /** When each point starts, in milliseconds since the epoch. Days are UTC days. */
  starts: number[];
}

function timelineOf(query: UsageQuery, now: number): Timeline {
  const until = query.until ? Date.parse(query.until) : now;
  const since = query.since ? Date.parse(query.since) : until - INTERVAL_MS.day;
  if (since >= until) throw invalid([fault(["since"], "Must be before until")]);

  const fitting = intervalSchema.options.find(
    (name) => (until - since) / INTERVAL_MS[name] <= MOST_POINTS_BY_DEFAULT,
  );
  const interval = query.interval ?? fitting ?? "day";
  const step = INTERVAL_MS[interval];
  const first = Math.floor(since / step) * step;
  const length = Math.ceil((until - first) / step);
  if (length > MOST_POINTS) {
    const message = `The period holds ${length} ${interval}s, and the limit is ${MOST_POINTS}`;
    throw invalid([fault(["interval"], message)]);
  }
  const starts = Array.from({ length }, (_, index) => first + index * step);
  return { since: new Date(since).toISOString(), until: new Date(until).toISOString(), interval, starts };
}

export async function usage(db: Database, tenant: string, query: UsageQuery, now: number): Promise<Usage> {
  const { starts, ...period } = timelineOf(query, now);
  const figures = db`${db.unsafe(FIGURES)} from ${matching(db, calls, tenant, { ...query, ...period })}`;
  const busiest = (group: Statement): Statement =>
    db`group by ${group} order by calls desc, ${group} limit ${query.top}`;

  const [[total = NO_CALLS], points, servers, tools, subjects] = await readTogether<
    [Figures[], (Figures & { start: Date })[], Usage["servers"], Usage["tools"], Usage["subjects"]]
  >(db, [
    db`select ${figures}`,
    db`select date_trunc(${period.interval}, at, 'UTC') as start, ${figures} group by 1`,
    db`select server, ${figures} ${busiest(db`server`)}`,
    db`select method, upstream, name_json::json as name, ${figures} and upstream is not null
       ${busiest(db`upstream, name_json, method`)}`,
    db`select subject_json::json as subject, ${figures} ${busiest(db`subject_json`)}`,
  ]);

  const byStart = new Map(points.map(({ start, ...point }) => [start.getTime(), point]));
  const series = starts.map((start) => ({
    at: new Date(start).toISOString(),
    ...(byStart.get(start) ?? NO_CALLS),
  }));
  return { coverage: COVERAGE, ...period, total, series, servers, tools, subjects };
}
