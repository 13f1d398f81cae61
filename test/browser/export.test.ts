import { expect, test } from "vitest";
import { startCollector } from "../support/collector.ts";
import { createTenant } from "../support/harness.ts";
import { noteOf, openConsole } from "./browser.ts";

test("collectors are set up, corrected and turned off on the Export page", async () => {
  const [tenant, { url }] = await Promise.all([createTenant({}), startCollector()]);
  await tenant.must("PUT", "/secrets/otel-key", { value: "s3cret" });
  const { page, field, press, publish, look } = await openConsole(`${tenant.name}/export`);
  const turn = (name, state) => page.getByRole("group", { name, exact: true }).getByLabel(state).check();

  await turn("Traces", "On");
  await field("Traces URL").fill(url);
  await field("Share of traces to send").fill("25");
  await field("Headers to send").fill("Authorization");
  await field("Headers to send").press("Enter");
  await field("Authorization is").selectOption("A secret");
  await field("Secret").selectOption("otel-key");
  await turn("Audit log", "On");
  await field("Audit URL").fill(url);
  await press("Review changes");
  await expect.poll(() => noteOf(field("Share of traces to send"))).toContain("Too big");
  await field("Share of traces to send").fill("0.25");
  await look("export");
  await publish();
  const traces = { url, sample: 0.25, headers: { Authorization: { secret: "otel-key" } } };
  expect((await tenant.must("GET", "/config")).export).toEqual({ traces, audit: { url } });

  await turn("Traces", "Off");
  await turn("Audit log", "Off");
  await publish();
  expect(await tenant.must("GET", "/config")).not.toHaveProperty("export");
});
