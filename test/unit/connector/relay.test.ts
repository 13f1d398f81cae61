import { expect, test, vi } from "vitest";
import { relay } from "../../../src/control/connectors/relay.ts";
import { connectorFetch } from "../../../src/upstream/connector/fetch.ts";

const ENTRY = "connector://office/files";

test("a copy serves no call that was authorized before its tenant was made, or its keys revoked", async () => {
  const exchange = { send: vi.fn(), received: Promise.resolve({ head: { status: 204, headers: [] } }) };
  const copies = { serving: () => ({ epoch: 200, tunnel: { size: 0, open: () => exchange } }) };
  const object = { fetch: (url, init) => relay(new Request(url, init), copies) };
  const callIn = (epoch) =>
    connectorFetch({ CONNECTORS: { getByName: () => object } }, ENTRY, { tenant: "acme", epoch })(ENTRY, {});

  await expect(callIn(100)).rejects.toThrow("keys have changed");
  await expect(callIn(undefined)).rejects.toThrow("keys have changed");
  expect(exchange.send).not.toHaveBeenCalled();
  expect((await callIn(200)).status).toBe(204);
});
