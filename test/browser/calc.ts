import { createTenant } from "../support/harness.ts";
import { startScriptedCatalog, tool } from "../support/scripted-catalog.ts";

const SUM = tool("sum", {
  inputSchema: {
    type: "object",
    required: ["a"],
    properties: {
      a: { type: "integer" },
      region: { type: "string", "x-mcp-header": "Region" },
      note: { anyOf: [{ type: "string" }, { type: "null" }], default: null },
    },
  },
});

export const MATH = {
  expose: { calc: "all" },
  grants: [{ to: ["team:eng"], access: { tools: ["calc/sum"] } }],
};

/** A tenant whose server `math` exposes `sum` and `diff` of the upstream `calc`, and grants `sum` to team:eng. */
export async function createCalcTenant(server = {}, upstream = {}, gateway = undefined) {
  const calc = await startScriptedCatalog({ tools: [SUM, tool("diff")] });
  const upstreams = { calc: { url: calc.url, ...upstream } };
  const tenant = await createTenant({ upstreams, servers: { math: { ...MATH, ...server } } }, gateway);
  const math = async () => (await tenant.must("GET", "/config")).servers.math;
  return { calc, tenant, math };
}
