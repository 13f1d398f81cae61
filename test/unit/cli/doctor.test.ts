import { expect, test } from "vitest";
import { checkWorkers } from "../../../src/cli/doctor/gateway.ts";
import { checkSnapshot } from "../../../src/cli/doctor/publication.ts";
import { checkUpstreams } from "../../../src/cli/doctor/upstreams.ts";
import { startRawUpstream } from "../../support/upstreams.ts";

const objects = { active: 1, pending: 0, invalid: 0 };
const UP = { state: "up", objects, nextPollAt: new Date(Date.now() + 3_600_000).toISOString() };

test.each([
  [{ nextPollAt: "2020-01-01T00:00:00Z" }, "warning", "restores the cron trigger"],
  [{ state: "down", needsAccount: true }, "fault", "postern account connect calc"],
  [{ state: "down" }, "fault", "running for the connector office"],
  [{ failedCall: { at: "noon", error: "HTTP 500" } }, "warning", "once a call succeeds"],
  [{ withheld: true }, "fault", "change `version`"],
  [{ objects: { ...objects, pending: 2 } }, "warning", "postern approve calc"],
])("an upstream with %j is a %s", async (status, state, remedy) => {
  const upstream = { name: "calc", connector: "office", status: { ...UP, ...status } };
  const [first] = await checkUpstreams(undefined, [upstream], false);
  expect(first).toMatchObject({ state, remedy: expect.stringContaining(remedy) });
});

test("an edge Worker that outlives its control Worker and its lease is told apart from both", async () => {
  const { origin } = await startRawUpstream((_request, response) => {
    const status = response.req.url === "/t" ? 404 : 503;
    const error = { code: -32000, message: "The snapshot's lease has expired." };
    response.writeHead(status).end(JSON.stringify({ jsonrpc: "2.0", error }));
  });
  expect([...(await checkWorkers(origin)), await checkSnapshot(`${origin}/t/acme`)]).toMatchObject([
    { check: "edge Worker", state: "ok" },
    { check: "control Worker", state: "fault" },
    { check: "sandbox Worker", state: "fault" },
    { check: "snapshot", state: "fault", detail: expect.stringContaining("lease has expired") },
  ]);
});
