import type { CallOutcome, CallRecord } from "../../../contracts/call-record.ts";
import { addressIn } from "../../../platform/address.ts";
import { utf8Length } from "../../../platform/byte-string.ts";
import type { AuditEntry } from "../../../policies/pipeline.ts";
import { contextInHeaders, traceIdOf } from "../../../protocol/trace-context.ts";
import { tokenIdOf } from "../../admission/identity/identity.ts";
import type { TargetedCall } from "../policies/targeted-call.ts";

/*
 * A queue message holds 128 KB. JSON can spend six bytes on a character, and two on each byte of the
 * arguments, which are JSON already. These bounds keep the worst record below that.
 */
const ARGUMENT_BYTES = 16 * 1024;
const TEXT_LENGTH = 2048;
const LABEL_LENGTH = 200;
const TEAMS_JSON_LENGTH = 8192;
const EFFECTS = 20;

export function requestIdOf(call: TargetedCall): string {
  call.requestId ??= crypto.randomUUID();
  return call.requestId;
}

/** Outside a session, a 2025 client names itself only in `initialize`, which nothing keeps. */
function clientOf({ request, sender }: TargetedCall): string | undefined {
  const name = request?.client.info?.name;
  return typeof name === "string" && name !== "" ? name : (sender.headers.get("user-agent") ?? undefined);
}

export function callRecord(
  call: TargetedCall,
  outcome: CallOutcome,
  entry: AuditEntry,
  now: number,
): CallRecord {
  let truncated = entry.policies.length > EFFECTS;

  function cut(text: string, length: number): string {
    truncated ||= text.length > length;
    return text.slice(0, length);
  }

  function whole(json: string): string | undefined {
    if (json.length <= ARGUMENT_BYTES && utf8Length(json) <= ARGUMENT_BYTES) return json;
    truncated = true;
    return undefined;
  }

  function firstOf(teams: string[]): string[] {
    let length = 0;
    const kept = teams.filter((team) => {
      length += JSON.stringify(team).length + 1;
      return length <= TEAMS_JSON_LENGTH;
    });
    truncated ||= kept.length < teams.length;
    return kept;
  }

  const { identity, headers } = call.sender;
  const tokenId = tokenIdOf(identity);
  const client = clientOf(call);
  const fitted = {
    subject: cut(call.caller.subject, TEXT_LENGTH),
    tokenId: tokenId && cut(tokenId, LABEL_LENGTH),
    teams: firstOf(call.caller.teams),
    client: client && cut(client, LABEL_LENGTH),
    name: cut(call.name, TEXT_LENGTH),
    // The last effects are kept, since a denial ends the list.
    policies: entry.policies
      .slice(-EFFECTS)
      .map((effect) => ({ ...effect, reason: effect.reason && cut(effect.reason, LABEL_LENGTH) })),
    arguments: entry.args === undefined ? undefined : whole(JSON.stringify(entry.args)),
  };
  return {
    id: call.recordId ?? crypto.randomUUID(),
    requestId: requestIdOf(call),
    at: call.startedAt,
    durationMs: Math.max(0, now - call.startedAt),
    tenant: call.tenant,
    server: call.server.name,
    revision: call.revision,
    ip: addressIn(headers),
    traceId: call.request ? traceIdOf(call.request, headers) : contextInHeaders(headers)?.traceId,
    method: call.method,
    upstream: call.upstream,
    outcome,
    ...fitted,
    truncated,
  };
}
