import type { CallRecord } from "../../src/contracts/call-record.ts";
import { app } from "../../src/control/api/app.ts";
import { consumeAuditBatch, isAuditQueue } from "../../src/control/audit/consumer.ts";
import { consoleRoutes } from "../../src/control/console/routes.ts";
import { tick } from "../../src/control/cron.ts";
import type { Env } from "../../src/control/env.ts";
import { consumePolls } from "../../src/control/reconcile/index.ts";
import type { Claim } from "../../src/control/store/polls.ts";

export { UpstreamAccounts } from "../../src/control/accounts/upstream-accounts.ts";
export { AuditRelay } from "../../src/control/audit/relay.ts";
export { Connector } from "../../src/control/connectors/connector.ts";
export { Hub } from "../../src/control/notify/hub.ts";
export { HeldCalls } from "../../src/control/people/approvals.ts";
export { Person } from "../../src/control/people/person.ts";
export { SnapshotFallback } from "../../src/control/publish/fallback.ts";
export { Publisher } from "../../src/control/publish/publisher.ts";
export { Scheduler } from "../../src/control/reconcile/scheduler.ts";
export { Watcher } from "../../src/control/watch/watcher.ts";

export default {
  fetch(request, env, context): Response | Promise<Response> {
    const routes = new URL(request.url).pathname.startsWith("/console") ? consoleRoutes : app;
    return routes.fetch(request, env, context);
  },

  scheduled({ scheduledTime }, env): Promise<void> {
    return tick(env, scheduledTime);
  },

  queue(batch, env): Promise<void> {
    return isAuditQueue(batch.queue)
      ? consumeAuditBatch(batch as MessageBatch<CallRecord>, env)
      : consumePolls(batch as MessageBatch<Claim>, env);
  },
} satisfies ExportedHandler<Env>;
