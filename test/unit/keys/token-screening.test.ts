import { expect, test } from "vitest";
import { screenAdminToken } from "../../../src/control/api/token-screening.ts";
import { generateKey } from "../../../src/keys/seal.ts";
import { generateTenantKeys, rotateTenantKeys } from "../../../src/keys/tenant-keys.ts";
import { signToken } from "../../../src/keys/token.ts";

/* With doubles for KV and the objects, since the local KV never refuses a write. */

const keyring = generateKey();
const published = await generateTenantKeys(keyring, "acme");
const rotated = await rotateTenantKeys(keyring, "acme", published.keys, true);

/** A tenant whose last change was minutes ago, and whose head, revision 1, has the keys from before the rotation. */
function envWith({ newest }) {
  const copies = [
    ["manifest", JSON.stringify({ tenant: "tenant" })],
    ["tenant", JSON.stringify({ keys: published.keys })],
  ];
  const head = { revision: 1, manifest: "manifest", leaseExpiresAt: Date.now() + 60_000, copies };
  return {
    SNAPSHOTS: { get: async () => head },
    SCHEDULER: { getByName: () => ({ activityOf: async () => "unchanged" }) },
    PUBLISHER: { getByName: () => ({ hasChangeAfter: async (revision) => newest > revision }) },
  };
}

function tokenNaming(keyId) {
  const claims = {
    id: "id",
    tenant: "acme",
    subject: "alice",
    admin: "write",
    expiresAt: Date.now() + 60_000,
  };
  return signToken(keyring, rotated.tokenPrivateKey, claims, keyId);
}

test("an admin token of keys that have yet to reach this location is looked up in Postgres", async () => {
  const token = await tokenNaming(rotated.keys.id);
  expect(await screenAdminToken(envWith({ newest: 2 }), token)).toEqual({ mayHold: true });
});

test("one that the published keys do not verify is not, if nothing waits or it names no newer keys", async () => {
  const [newer, older] = await Promise.all([rotated.keys.id, published.keys.id].map(tokenNaming));
  expect(await screenAdminToken(envWith({ newest: 1 }), newer)).toEqual({ mayHold: false });
  expect(await screenAdminToken(envWith({ newest: 2 }), older)).toEqual({ mayHold: false });
});
