import { expect } from "vitest";
import { examine } from "../../src/cli/doctor/examine.ts";

/** Doctor's findings by check, their states alone, and the checks that found a fault. */
export function byCheck(findings) {
  for (const { state, remedy } of findings) expect(Boolean(remedy)).toBe(state !== "ok");
  return {
    checks: Object.fromEntries(findings.map((finding) => [finding.check, finding])),
    states: Object.fromEntries(findings.map(({ check, state }) => [check, state])),
    faults: findings.filter(({ state }) => state === "fault").map(({ check }) => check),
  };
}

/** Runs doctor's checks in this process, which is much quicker than starting the command. */
export async function examined(examination) {
  const sections = await Array.fromAsync(examine(examination));
  return byCheck(
    sections.flatMap(({ tenant, findings }) => findings.map((finding) => ({ tenant, ...finding }))),
  );
}
