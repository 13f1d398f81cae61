import type { GatewayTool } from "../../contracts/snapshot.ts";
import type { Call } from "../../protocol/era.ts";
import type { JsonObject } from "../../protocol/json.ts";
import type { Outcome } from "../../protocol/jsonrpc.ts";
import { INPUT_SCHEMAS } from "../../search/gateway-tools.ts";
import type { Access } from "../admission/authorize.ts";
import { argumentProblem } from "../call/arguments/index.ts";
import type { Channel } from "../call/channel.ts";
import { invokeInner } from "../call/invoke.ts";
import { toolError } from "../call/outcomes.ts";
import { innerCallOf, UnknownTarget } from "../call/targets.ts";
import { runCode } from "./run-code.ts";
import { searchTools } from "./search-tools.ts";

/* The gateway's own tools. This folder is imported late, so a server that lists its tools never loads it. */

export { gatewayTools } from "../../search/gateway-tools.ts";

export async function callGatewayTool(
  tool: GatewayTool,
  access: Access,
  call: Call,
  channel: Channel,
): Promise<Outcome> {
  const given = call.params.arguments ?? {};
  const problem = argumentProblem(INPUT_SCHEMAS[tool], given);
  if (problem) return toolError(access, call, `Invalid arguments: ${problem}`);

  const args = given as JsonObject;
  if (tool === "search_tools") return searchTools(access, call, args);
  if (tool === "run_code") return runCode(access, call, channel, String(args.code));
  try {
    return await invokeInner(
      access,
      { ...innerCallOf(call), readOnly: tool === "call_read_only_tool" },
      channel,
    );
  } catch (error) {
    // The name is the model's to correct, and it sees only a tool's errors.
    if (error instanceof UnknownTarget)
      return toolError(access, call, `${error.message}. Find it with search_tools.`);
    throw error;
  }
}
