import type { Polled, ShownUpstream } from "../../api/types.ts";
import { forEachConcurrently } from "../../platform/concurrency.ts";
import type { Api } from "../gateway/api.ts";
import { count } from "../terminal.ts";
import {
  attempt,
  DEADLINE_MS,
  type Finding,
  fault,
  type Outcome,
  ok,
  READ_CONTROL_LOG,
  warning,
} from "./finding.ts";

const POLLS_AT_ONCE = 8;

/** Longer than the cron's longest pause, and than a poll. */
const OVERDUE_MS = 15 * 60_000;

/**
 * The gateway polls each upstream, since only it has the credentials and the network that count. Without the
 * right to ask for a poll, or once the deadline has passed, the last poll stands in.
 */
export async function checkUpstreams(
  tenant: Api,
  upstreams: ShownUpstream[],
  mayPoll: boolean,
): Promise<Finding[]> {
  const deadline = Date.now() + DEADLINE_MS;
  const findings = new Map<string, Finding>();
  await forEachConcurrently(upstreams, POLLS_AT_ONCE, async (upstream) => {
    const { name } = upstream;
    const slow = `The poll did not end. \`postern refresh ${name}\` waits for it, and gives the cause.`;
    const finding = await attempt(`upstream ${name}`, slow, async () => {
      if (!mayPoll || Date.now() > deadline)
        return outcomeOf(upstream, ` Last polled: ${upstream.status.checkedAt ?? "never"}.`);
      const { status } = await tenant.at("upstreams", name, "refresh").send<Polled>("POST");
      return outcomeOf({ ...upstream, status });
    });
    findings.set(name, finding);
  });
  return [...overduePolls(upstreams), ...upstreams.flatMap(({ name }) => findings.get(name) ?? [])];
}

function outcomeOf({ name, connector, status }: ShownUpstream, age = ""): Outcome {
  const { state, error, objects, protocol, failedCall } = status;
  const retry = `Then run \`postern refresh ${name}\`.`;
  if (state === "unknown") return warning("It has not been polled yet.", `Run \`postern refresh ${name}\`.`);
  if (status.needsAccount) return fault(`${error}${age}`, `Run \`postern account connect ${name}\`.`);
  if (state === "down") {
    const remedy = connector
      ? `Check that \`postern connect\` is running for the connector ${connector}, and read its output.`
      : "Check that it is running, and its url, auth and secrets in the document.";
    return fault(`${error}${age}`, `${remedy} ${retry}`);
  }
  if (status.withheld)
    return fault(`${error}${age}`, "Review the new version, then change `version` in the document.");

  if (failedCall) {
    const remedy = "Check its own log, and `timeoutSeconds`. This clears once a call succeeds.";
    return warning(`It answers polls, but a call failed at ${failedCall.at}: ${failedCall.error}`, remedy);
  }

  const detail = `Offers ${count(objects.active, "object")}${protocol ? ` over ${protocol}` : ""}`;
  if (objects.pending > 0)
    return warning(
      `${detail}, and ${objects.pending} more once reviewed.${age}`,
      `Run \`postern approve ${name}\`.`,
    );
  if (objects.invalid > 0)
    return warning(
      `${detail}, and ${objects.invalid} more that are invalid.${age}`,
      "The upstream's page in the console gives each reason.",
    );
  return ok(`${detail}.${age}`);
}

/** A stopped cron or queue leaves every upstream looking as it last did. */
function overduePolls(upstreams: ShownUpstream[]): Finding[] {
  const overdue = upstreams.filter(({ status }) => Date.parse(status.nextPollAt) < Date.now() - OVERDUE_MS);
  if (overdue.length === 0) return [];
  const detail = `Overdue for ${count(overdue.length, "upstream")}.`;
  const remedy = `Run \`postern deploy\` again, which restores the cron trigger and the queues. ${READ_CONTROL_LOG}`;
  return [{ check: "scheduled polls", ...warning(detail, remedy) }];
}
