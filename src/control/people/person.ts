import { personOf } from "../../people/person/address.ts";
import { PersonObject, type PersonSummary } from "../../people/person/person.ts";
import type { Env } from "../env.ts";
import { connect, type Database } from "../store/database.ts";
import { deletePerson, upsertPerson } from "../store/people.ts";
import { isDeleting, readKeys } from "../store/tenants.ts";

const AWAIT_DELETION_MS = 60_000;

/** A person's Durable Object. It runs in the control Worker, which alone can write the index in Postgres. */
export class Person extends PersonObject<Env> {
  /**
   * A deletion finds people by the index, so one who was not in it yet is erased here. That takes the Publisher's
   * word too: a database that was restored, or is the wrong one, must erase nobody.
   */
  protected override async index(tenant: string, subject: string, summary?: PersonSummary): Promise<void> {
    const db = connect(this.env);
    if (await this.#belongsTo(db, tenant, subject)) {
      await (summary ? upsertPerson(db, summary) : deletePerson(db, tenant, subject));
    } else if (summary?.accounts.length && (await isDeleting(db, tenant))) {
      // Only the deletion has the key with which to revoke them.
      await this.ctx.storage.setAlarm(Date.now() + AWAIT_DELETION_MS);
    } else if (await this.env.PUBLISHER.getByName(tenant).hasDeleted()) {
      await this.ctx.storage.deleteAll();
    }
  }

  /** False if the tenant is gone, or is a later one of the same name. */
  async #belongsTo(db: Database, tenant: string, subject: string): Promise<boolean> {
    const keySet = await readKeys(db, tenant);
    if (!keySet) return false;
    const signer = { keyring: this.env.POSTERN_KEYRING, tenant, keys: keySet.keys };
    return (await personOf(this.env.PEOPLE, signer, subject)).object.id.equals(this.ctx.id);
  }
}
