import { ApprovalsObject, type DecisionRecord } from "../../people/approvals/object.ts";
import { exportingAmong, wakeExports } from "../audit/export/wake.ts";
import type { ObjectBindings } from "../objects.ts";
import { connect, type DatabaseBindings } from "../store/database.ts";

type Bindings = DatabaseBindings & Pick<ObjectBindings, "AUDIT_RELAYS"> & { POSTERN_KEYRING: string };

/** A tenant's held calls. It runs in the control Worker, which alone can write the audit log in Postgres. */
export class HeldCalls extends ApprovalsObject<Bindings> {
  protected override async audit(tenant: string, record: DecisionRecord): Promise<void> {
    const { id, approval, approve, actor, tokenId, at } = record;
    const db = connect(this.env);
    await db`
      insert into changes (id, tenant, at, source, actor, token_id, action, target, sequence, publishes)
      select ${id}::uuid, name, ${new Date(at).toISOString()}::timestamptz, 'admin', ${actor}, ${tokenId}::uuid,
             ${approve ? "approval.approve" : "approval.deny"}, ${approval}, sequence, false
      from tenants where name = ${tenant} and created_at <= ${new Date(at).toISOString()}
      on conflict (id) do nothing`;
    await wakeExports(this.env, await exportingAmong(db, [tenant]));
  }
}
