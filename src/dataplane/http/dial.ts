import type { TenantValue } from "../../contracts/snapshot.ts";
import { EVEN_IF_EXPIRED } from "../../keys/expiry.ts";
import { claimedKeyId } from "../../keys/key-ids.ts";
import { verifyTenantToken } from "../../keys/token.ts";
import { httpRefusal } from "../../protocol/jsonrpc.ts";
import { reportRefusal } from "../../refusals/report.ts";
import { DIAL_URL, objectName } from "../../upstream/connector/object.ts";
import { SUBPROTOCOL } from "../../upstream/connector/wire.ts";
import type { Env } from "../env.ts";
import { revisionWithKeys } from "../snapshots/index.ts";

/** Hands a connector's WebSocket to its Durable Object. The token is judged by the snapshot, so without Postgres. */
export async function acceptConnector(
  { headers }: Request,
  env: Env,
  execution: Pick<ExecutionContext, "waitUntil">,
  tenant: string,
): Promise<Response> {
  if (
    headers.get("upgrade")?.toLowerCase() !== "websocket" ||
    headers.get("sec-websocket-protocol") !== SUBPROTOCOL
  ) {
    throw httpRefusal(
      426,
      `This is where \`postern connect\` opens a WebSocket, in the protocol ${SUBPROTOCOL}`,
    );
  }
  const token = /^bearer +(.+)$/i.exec(headers.get("authorization") ?? "")?.[1] ?? "";
  const revision = await revisionWithKeys(env, tenant, claimedKeyId(token));
  const trust = await revision?.value<TenantValue>(revision.manifest.tenant);
  const claims = trust && (await verifyTenantToken(token, tenant, trust.keys, "connector", EVEN_IF_EXPIRED));
  if (!claims || claims.expiresAt <= Date.now() || trust.revoked.includes(claims.id)) {
    const reason = "This is not a connector's token, or it has expired or been revoked";
    const refused = { reason, subject: claims?.subject, tokenId: claims?.id, headers };
    if (revision)
      execution.waitUntil(reportRefusal(env, tenant, { endpoint: "connector", status: 401, ...refused }));
    throw httpRefusal(401, reason);
  }

  const name = objectName(tenant, claims.subject);
  const init = { headers: { upgrade: "websocket", authorization: token } };
  return env.CONNECTORS.getByName(name).fetch(`${DIAL_URL}/${name}`, init);
}
