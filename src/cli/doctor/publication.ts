import { setTimeout as sleep } from "node:timers/promises";
import type { TenantStatus } from "../../api/types.ts";
import type { Api } from "../gateway/api.ts";
import {
  attempt,
  DEADLINE_MS,
  type Finding,
  fault,
  ok,
  READ_CONTROL_LOG,
  READ_EDGE_LOG,
  warning,
} from "./finding.ts";
import { describeAnswer, request } from "./request.ts";

const RECHECK_MS = 500;

/** Whether the Publisher keeps up with Postgres. A change that is on its way is given time to arrive. */
export function checkPublisher(tenant: Api): Promise<Finding> {
  return attempt("publication", READ_CONTROL_LOG, async () => {
    const deadline = Date.now() + DEADLINE_MS;
    let status = await tenant.send<TenantStatus>("GET");
    const { revision: first } = status;
    while (status.publishing && status.revision === first) {
      if (Date.now() > deadline) {
        const detail = `A change has waited ${DEADLINE_MS / 1000} seconds, and clients still get revision ${first}.`;
        return fault(
          detail,
          `A large tenant may need a minute. If it lasts, revocations wait too. ${READ_CONTROL_LOG}`,
        );
      }
      await sleep(RECHECK_MS);
      status = await tenant.send<TenantStatus>("GET");
    }
    const { version, revision, warnings } = status;
    const detail = `Version ${version} is published as revision ${revision}.`;
    if (warnings.length === 0) return ok(detail);
    return warning(
      `${detail} ${warnings[0]}`,
      "`postern status` lists every warning. Mend each in the document.",
    );
  });
}

/** Whether the edge Worker can read the tenant's snapshot, which its public keys come from. */
export function checkSnapshot(tenantUrl: string): Promise<Finding> {
  return attempt("snapshot", READ_EDGE_LOG, async () => {
    const answer = await request(`${tenantUrl}/.well-known/jwks.json`);
    if (answer.status === 200) return ok("The edge Worker reads it, within its lease.");
    if (answer.status === 404)
      return fault(
        "The edge Worker has none for this tenant.",
        "Check the tenant's name, and run `postern apply`.",
      );
    const remedy = "Run `postern deploy` again, so that both Workers have one version and one KV namespace.";
    return fault(describeAnswer(answer), `${remedy} The Publisher renews leases. ${READ_CONTROL_LOG}`);
  });
}
