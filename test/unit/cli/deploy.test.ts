import { existsSync, readdirSync, readFileSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { Account } from "../../../src/cli/deploy/account.ts";
import { HAZARD_NAMES } from "../../../src/cli/deploy/allow.ts";
import { namespacesOf, queuesOf, readConfigs } from "../../../src/cli/deploy/configs.ts";
import { deploy } from "../../../src/cli/deploy/deploy.ts";
import { keyStore } from "../../../src/cli/deploy/key-store.ts";
import { keyFolderOf, parseGatewayName } from "../../../src/cli/deploy/names.ts";
import { recordOwner } from "../../../src/cli/deploy/owner.ts";
import { readSettings } from "../../../src/cli/deploy/settings.ts";
import { isAuditQueue } from "../../../src/control/audit/consumer.ts";
import { generateKey, seal } from "../../../src/keys/seal.ts";
import { DataFolder } from "../../../src/local/data-folder.ts";
import { openEmbedded } from "../../../src/local/database/embedded.ts";
import { migrate } from "../../../src/local/database/migrate.ts";
import { projectPath } from "../../../src/local/root.ts";
import { newDataDir } from "../../support/data-dir.ts";
import { fakeCloudflare } from "../../support/fake-cloudflare.ts";
import { checkOutRelease, hasRelease } from "../../support/release.ts";

const databaseUrl = "postgres://user:hunter2@db.example.com/postern";
let scratch;
let database;

beforeAll(async () => {
  vi.spyOn(process.stderr, "write").mockReturnValue(true);
  scratch = await mkdtemp(join(tmpdir(), "postern-test-"));
  database = await openEmbedded(join(await newDataDir(scratch), "postgres"));
});
afterAll(async () => {
  await database.close();
  await rm(scratch, { recursive: true });
});
const emptyDatabase = () =>
  database.transaction((session) => session.script("drop schema public cascade; create schema public"));
beforeEach(emptyDatabase);

/** An operator's machine, which keeps the keys that it generates. */
async function machine() {
  const folder = new DataFolder(await mkdtemp(join(scratch, "keys-")));
  onTestFinished(() => folder[Symbol.dispose]());
  return async (cloud, env = {}, { name, ...settings } = {}, allow = []) => {
    using account = new Account(cloud.wrangler);
    const configs = readConfigs({ clientCertificates: [], ...settings }, name);
    const target = { account, database, databaseUrl, keys: keyStore(folder, env), allow };
    return await deploy(configs, { ...target, env: { ...env, CLOUDFLARE_API_BASE_URL: cloud.apiUrl } });
  };
}

const workersOf = (cloud) => [cloud.workers.get("postern-control"), cloud.workers.get("postern")];
const keyringsOf = (cloud) => workersOf(cloud).map((worker) => worker?.secrets.POSTERN_KEYRING);

/** All that a deploy can change in the account. */
const stateOf = ({ workers, domains, dnsRecords, queues, namespaces }) =>
  structuredClone({ workers, domains, dnsRecords, queues, namespaces });

const domain = "mcp.example.com";

async function addTenant(keyring) {
  const insert = "insert into tenants (name, keys, token_private_key) values ('acme', '{}', $1)";
  const sealed = await seal(keyring, "acme", "key", "text");
  await database.transaction((session) => session.query(insert, [sealed]));
}

/** An account on which a first deploy died between the two Workers. */
async function halfDeployed(env) {
  const cloud = await fakeCloudflare();
  cloud.fault = (_index, command) => (command === "deploy" ? "after" : undefined);
  await expect((await machine())(cloud, env)).rejects.toThrow("`wrangler deploy` failed");
  cloud.fault = () => undefined;
  return cloud;
}

test("a first deploy gives both Workers one namespace and one keyring, and only one the database", async () => {
  const cloud = await fakeCloudflare();
  const { origin, migrations } = await (await machine())(cloud);
  const [control, edge] = workersOf(cloud);

  expect(origin).toBe("https://postern.acme.workers.dev");
  expect(migrations).toContain("0001_core.sql");
  expect(cloud.namespaces).toHaveLength(1);
  for (const { config } of [control, edge]) {
    expect(config.kv_namespaces).toEqual([{ binding: "SNAPSHOTS", id: cloud.namespaces[0].id }]);
  }
  const key = expect.stringMatching(/^[\w-]{43}$/);
  expect(control.secrets).toMatchObject({
    POSTERN_KEYRING: key,
    POSTERN_ADMIN_TOKEN: key,
    DATABASE_URL: databaseUrl,
    POSTERN_ORIGIN: origin,
  });
  expect(edge.secrets.POSTERN_KEYRING).toBe(control.secrets.POSTERN_KEYRING);
  expect(Object.keys(edge.secrets).filter((name) => !name.startsWith("POSTERN_KEYRING"))).toEqual([]);
});

test("the sandbox goes up with no binding, secret or address, and never over another's Worker", async () => {
  const cloud = await fakeCloudflare();
  const run = await machine();
  await run(cloud, {}, { clientCertificates: [{ binding: "CERT", certificateId: "id", tenants: ["acme"] }] });
  const { config, secrets } = cloud.workers.get("postern-sandbox");
  expect([secrets, config.vars, config.mtls_certificates, config.workers_dev]).toEqual([
    {},
    undefined,
    undefined,
    false,
  ]);

  config.vars = { THEIRS: "1" };
  await expect(run(cloud)).rejects.toThrow("overwrite postern-sandbox");
});

test("no secret is on a command line or left on disk", async () => {
  const cloud = await fakeCloudflare();
  await (await machine())(cloud);
  const args = cloud.calls.flatMap((call) => call.args);
  for (const secret of Object.values(workersOf(cloud)[0].secrets).filter((value) => value.length > 10)) {
    expect(args.join(" ")).not.toContain(secret);
  }
  expect(existsSync(args[args.indexOf("--secrets-file") + 1])).toBe(false);
});

test("a second deploy, from a machine with other keys, gives each Worker one version and replaces nothing", async () => {
  const cloud = await fakeCloudflare();
  await (await machine())(cloud);
  const before = structuredClone(workersOf(cloud));
  cloud.calls.length = 0;

  const again = await (await machine())(cloud, {
    POSTERN_KEYRING: generateKey(),
    POSTERN_ADMIN_TOKEN: generateKey(),
  });
  expect(again).toMatchObject({ migrations: [], secretsSet: { postern: [], "postern-control": [] } });
  expect(workersOf(cloud)).toEqual(before.map((worker) => ({ ...worker, uploads: 2 })));
  expect(cloud.calls.filter(({ command }) => command.includes("create"))).toEqual([]);
});

test.each(["before", "after"])(
  "a deploy that dies %s any call is finished by the next, with the same keyring",
  async (when) => {
    const whole = await fakeCloudflare();
    await (await machine())(whole, {}, { domain });

    for (const failing of whole.calls.keys()) {
      const [cloud, run] = [await fakeCloudflare(), await machine()];
      cloud.fault = (index) => (index === failing ? when : undefined);
      // A call that only reports an absence has no effect to die after.
      await run(cloud, {}, { domain }).catch((error) =>
        expect(error.message).toContain("safe to deploy again"),
      );
      const [early] = keyringsOf(cloud);
      await run(cloud, {}, { domain });

      const keyring = early ?? keyringsOf(cloud)[0];
      expect(keyringsOf(cloud)).toEqual([keyring, keyring]);
      expect([cloud.namespaces.length, keyring.length]).toEqual([1, 43]);
      expect(cloud.domains.get(domain)).toBe("postern");
    }
  },
);

test("a failure to list secrets is not taken for a Worker that has none", async () => {
  const cloud = await fakeCloudflare();
  cloud.fault = (_index, command) => (command === "secret list" ? "before" : undefined);
  await expect((await machine())(cloud)).rejects.toThrow("`wrangler secret list` failed");
  expect(cloud.calls.at(-1).command).toBe("secret list");
});

test("another machine can finish a half-made deploy only with the same keyring", async () => {
  const POSTERN_KEYRING = generateKey();
  const [cloud, run] = [await halfDeployed({ POSTERN_KEYRING }), await machine()];
  await expect(run(cloud)).rejects.toThrow("Only the control Worker has a keyring");
  await expect(run(cloud, { POSTERN_KEYRING: generateKey() })).rejects.toThrow("another keyring");
  await run(cloud, { POSTERN_KEYRING });
  expect(keyringsOf(cloud)).toEqual([POSTERN_KEYRING, POSTERN_KEYRING]);
});

test("new Workers over a database with tenants need the keyring that opens it", async () => {
  await halfDeployed({});
  const old = generateKey();
  await addTenant(old);

  const [cloud, run] = [await fakeCloudflare(), await machine()];
  await expect(run(cloud)).rejects.toThrow("The database has tenants");
  await expect(run(cloud, { POSTERN_KEYRING: generateKey() })).rejects.toThrow('tenant "acme"');
  expect([cloud.workers.size, cloud.queues.size]).toEqual([0, 0]);
  await run(cloud, { POSTERN_KEYRING: `${generateKey()},${old}` });
  expect(cloud.workers.size).toBe(3);
});

test.each([
  [{ CI: "true" }, "would be lost with the job"],
  [{ POSTERN_KEYRING: "hunter2" }, "256-bit keys"],
  [{ POSTERN_ADMIN_TOKEN: "hunter2" }, "at least 32 characters"],
  [{ WRANGLER_CI_OVERRIDE_NAME: "postern" }, "Unset WRANGLER_CI_OVERRIDE_NAME"],
  [{ CLOUDFLARE_ENV: "staging" }, "Unset CLOUDFLARE_ENV"],
])("with %j nothing is created", async (env, cause) => {
  const cloud = await fakeCloudflare();
  await expect((await machine())(cloud, env)).rejects.toThrow(cause);
  expect(stateOf(cloud)).toEqual(stateOf(await fakeCloudflare()));
});

test("a domain becomes the only origin, and client certificates reach both Workers", async () => {
  const cloud = await fakeCloudflare();
  const clientCertificates = [{ binding: "CORP_MTLS", certificateId: "id", tenants: ["a", "b"] }];
  await (await machine())(cloud, {}, { domain: "mcp.example.com", clientCertificates });
  const [control, edge] = workersOf(cloud);

  expect(control.secrets.POSTERN_ORIGIN).toBe("https://mcp.example.com");
  expect(edge.config.workers_dev).toBe(false);
  expect([...cloud.domains]).toEqual([["mcp.example.com", "postern"]]);
  for (const { config } of [control, edge]) {
    expect(config.mtls_certificates).toEqual([{ binding: "CORP_MTLS", certificate_id: "id" }]);
    expect(config.vars.POSTERN_CLIENT_CERTIFICATES).toBe("a:CORP_MTLS,b:CORP_MTLS");
  }
});

test("every setting of the manual's example reaches the Worker that reads it", async () => {
  const [, example] = readFileSync(projectPath("docs/deploying.md"), "utf8").match(/```yaml\n(.*?)```/s);
  const file = join(scratch, "postern.deploy.yaml");
  await writeFile(file, example);
  const { control, edge } = readConfigs(await readSettings(file));

  expect(control.vars.POSTERN_AUDIT_DAYS).toBe("90");
  expect(edge.vars.POSTERN_SESSION_IDLE_SECONDS).toBe("600");
  expect(edge.analytics_engine_datasets).toEqual([{ binding: "CALL_ANALYTICS", dataset: "postern_calls" }]);
});

test("an upgrade warns if the operator's copy of the keyring is not the one that sealed the tenants", async () => {
  const [cloud, run, keyring] = [await fakeCloudflare(), await machine(), generateKey()];
  await run(cloud, { POSTERN_KEYRING: keyring });
  await addTenant(keyring);

  expect((await run(cloud, { POSTERN_KEYRING: keyring })).warnings).toEqual([]);
  expect((await run(cloud, { POSTERN_KEYRING: generateKey() })).warnings).toEqual([
    expect.stringContaining(`cannot open the database's tenant "acme"`),
  ]);
  expect(keyringsOf(cloud)).toEqual([keyring, keyring]);
});

test("a first deploy leaves a DNS record as it is, unless it is allowed to replace it", async () => {
  const [cloud, run] = [await fakeCloudflare(), await machine()];
  cloud.dnsRecords.add(domain);
  await expect(run(cloud, {}, { domain })).rejects.toThrow(/left as it is.*--allow dns/);
  expect([[...cloud.dnsRecords], [...cloud.domains]]).toEqual([[domain], []]);

  await run(cloud, {}, { domain }, ["dns"]);
  expect([[...cloud.dnsRecords], [...cloud.domains]]).toEqual([[], [[domain, "postern"]]]);
});

test.each([
  {
    name: "dns",
    says: `DNS record of ${domain}`,
    next: { domain },
    meanwhile: (cloud) => cloud.dnsRecords.add(domain),
  },
  {
    name: "domain",
    says: "from the Worker shop",
    next: { domain },
    meanwhile: (cloud) => cloud.domains.set(domain, "shop"),
  },
  { name: "origin", says: "to new.example.com", first: { domain }, next: { domain: "new.example.com" } },
  { name: "origin", says: "the settings name no domain", first: { domain } },
  { name: "audit", says: "kept for 365 now", first: { auditDays: 365 } },
  {
    name: "worker",
    says: "overwrite postern,",
    meanwhile: (cloud) => cloud.workers.set("postern", { config: {}, secrets: {} }),
  },
  {
    name: "rollout",
    says: "gradual deployment of postern.",
    meanwhile: (cloud) => Object.assign(cloud.workers.get("postern"), { split: [90, 10] }),
  },
  { name: "database", says: "never used the one given", meanwhile: emptyDatabase },
])(
  "an upgrade changes nothing without --allow $name: $says",
  async ({ name, says, first, next, meanwhile }) => {
    const [cloud, run] = [await fakeCloudflare(), await machine()];
    await run(cloud, {}, first);
    await meanwhile?.(cloud);
    const before = stateOf(cloud);

    const others = HAZARD_NAMES.filter((other) => other !== name);
    await expect(run(cloud, {}, next, others)).rejects.toThrow(new RegExp(`${says}.*--allow ${name}\``));
    expect(stateOf(cloud)).toEqual(before);

    const { origin } = await run(cloud, {}, next, [name]);
    expect(origin).toBe(`https://${next?.domain ?? "postern.acme.workers.dev"}`);
    expect(workersOf(cloud)[0]).toMatchObject({ uploads: 2, secrets: { POSTERN_ORIGIN: origin } });
  },
);

test.each([[{ domain }], [{}]])(
  "with %j, an upgrade keeps a domain that was added in the dashboard",
  async (settings) => {
    const [cloud, run] = [await fakeCloudflare(), await machine()];
    await run(cloud, {}, settings);
    cloud.domains.set("alias.example.com", "postern");
    await run(cloud, {}, settings);
    expect(cloud.domains.get("alias.example.com")).toBe("postern");
  },
);

test("an upgrade may shorten the audit by its settings, and warns of a setting that it drops", async () => {
  const [cloud, run] = [await fakeCloudflare(), await machine()];
  await run(cloud, {}, { auditDays: 365, sessionIdleSeconds: 60 });
  const { warnings } = await run(cloud, {}, { auditDays: 7 });
  expect(warnings).toEqual([expect.stringContaining("postern lost POSTERN_SESSION_IDLE_SECONDS")]);
});

test.each([
  [{ subdomain: undefined }, "no workers.dev subdomain"],
  [{ accounts: [{ id: "account" }, { id: "other" }] }, "Set CLOUDFLARE_ACCOUNT_ID"],
])("in an account with %j nothing is created", async (account, cause) => {
  const cloud = Object.assign(await fakeCloudflare(), account);
  await expect((await machine())(cloud, {}, { domain })).rejects.toThrow(cause);
  expect(stateOf(cloud)).toEqual(stateOf(await fakeCloudflare()));
});

test.each([
  [10063, "Open Workers & Pages"],
  [10089, "remove `analyticsDataset`"],
  [100328, "Workers Paid plan"],
])("Cloudflare's error %i comes with what to do", async (code, remedy) => {
  const cloud = await fakeCloudflare();
  cloud.uploadError = `A request to the Cloudflare API failed.\n\n  Refused. [code: ${code}]`;
  await expect((await machine())(cloud)).rejects.toThrow(remedy);
});

test("both Workers go up with a CPU limit, and the control Worker's objects take new code at once", async () => {
  const cloud = await fakeCloudflare();
  await (await machine())(cloud);
  const [control, edge] = workersOf(cloud).map(({ config }) => config);
  expect([control.limits, edge.limits]).toEqual([{ cpu_ms: 150_000 }, { cpu_ms: 10_000 }]);
  expect(control.durable_objects.code_update_strategy).toEqual({ mode: "immediate" });
});

test("a second gateway in the account shares nothing with the first, and leaves it as it is", async () => {
  const cloud = await fakeCloudflare();
  await (await machine())(cloud);
  const first = stateOf(cloud);
  await emptyDatabase();
  const { origin } = await (await machine())(cloud, {}, { name: "staging" });

  expect(origin).toBe("https://staging.acme.workers.dev");
  expect([...cloud.workers].slice(0, 3)).toEqual([...first.workers]);
  expect([...cloud.workers.keys()].slice(3)).toEqual(["staging-control", "staging-sandbox", "staging"]);
  expect(cloud.namespaces.map(({ title }) => title)).toEqual(["postern-snapshots", "staging-snapshots"]);
  expect([...first.queues]).toEqual(expect.arrayContaining(["postern-polls", "postern-audit"]));
  expect([...cloud.queues].slice(first.queues.size)).toEqual(
    [...first.queues].map((queue) => queue.replace("postern", "staging")),
  );
  expect([...cloud.queues].filter(isAuditQueue)).toEqual(["postern-audit", "staging-audit"]);
  const configs = JSON.stringify([...cloud.workers.values()].slice(3).map(({ config }) => config));
  expect(configs).not.toMatch(new RegExp(`"postern[-"]|${first.namespaces[0].id}`));
  expect([keyFolderOf("postern"), keyFolderOf("staging")]).toEqual(["deploy", "deploy-staging"]);
});

test("no name that is accepted gives a gateway another's Worker, queue or namespace", () => {
  const namesOf = (gateway) => {
    const configs = readConfigs({ clientCertificates: [] }, gateway);
    return [
      ...[configs.edge, configs.control, configs.sandbox].map(({ name }) => `worker ${name}`),
      ...queuesOf(configs).map((queue) => `queue ${queue}`),
      ...Array.from(namespacesOf(configs).values(), (title) => `kv ${title}`),
    ];
  };
  // Another gateway's names can meet these only if its own is the start of one of them.
  const taken = namesOf("a");
  const starts = taken.flatMap((name) =>
    name
      .split(" ")[1]
      .split("-")
      .map((_, end, words) => words.slice(0, end + 1).join("-")),
  );
  for (const other of new Set(starts.filter((start) => start !== "a"))) {
    if (namesOf(other).some((name) => taken.includes(name)))
      expect(() => parseGatewayName(other)).toThrow('gateway "a"');
    else expect(parseGatewayName(other)).toBe(other);
  }
  const longest = namesOf(parseGatewayName("a".repeat(40))).map((name) => name.split(" ")[1].length);
  expect(Math.max(...longest)).toBeLessThanOrEqual(63);
});

test.each(["", "Prod", "a_b", "a-", "../a", "a".repeat(41)])("%j is not a gateway's name", (name) => {
  expect(() => parseGatewayName(name)).toThrow("1 to 40 of a-z");
});

test.each([
  ["postern", "staging", async (cloud) => (await machine())(cloud)],
  ["staging", "postern", async (cloud) => (await machine())(cloud, {}, { name: "staging" })],
  [
    "postern in the account other",
    "postern",
    () => recordOwner(database, { name: "postern", accountId: "other" }),
  ],
  ["postern, or of", "staging", () => migrate(database)],
])("the database of %s goes to %s only with --allow takeover", async (owner, name, prepare) => {
  const [cloud, run] = [await fakeCloudflare(), await machine()];
  await prepare(cloud);
  const before = stateOf(cloud);
  const others = HAZARD_NAMES.filter((other) => other !== "takeover");
  await expect(run(cloud, {}, { name }, others)).rejects.toThrow(`database of the gateway ${owner}`);
  expect(stateOf(cloud)).toEqual(before);

  await run(cloud, {}, { name }, ["takeover"]);
  await run(cloud, {}, { name });
  expect(cloud.workers.get(name).uploads).toBe(2);
});

test("of two first deploys that both found a database free, one gets it", async () => {
  await recordOwner(database, { name: "a", accountId: "account" }, undefined);
  await expect(recordOwner(database, { name: "b", accountId: "account" }, undefined)).rejects.toThrow(
    "has just taken",
  );
});

test("a new name does not take another project's queue, but does take those of its own failed deploy", async () => {
  const [cloud, run] = [await fakeCloudflare(), await machine()];
  cloud.queues.add("shop-audit");
  await expect(run(cloud, {}, { name: "shop" })).rejects.toThrow(/the queue shop-audit.*--allow worker`/);

  cloud.fault = (_index, command) => (command === "deploy" ? "before" : undefined);
  await expect(run(cloud, {}, { name: "mcp" })).rejects.toThrow("safe to deploy again");
  cloud.fault = () => undefined;
  await run(cloud, {}, { name: "mcp" });
  expect(cloud.workers.size).toBe(3);
});

/** The account and the database as the release's deploy left them. */
async function deployedByRelease(keyring) {
  const [cloud, release] = [await fakeCloudflare(), checkOutRelease()];
  const { readConfigs, queuesOf, withNamespaces } = await release.load("src/cli/deploy/configs.ts");
  const configs = readConfigs({ clientCertificates: [] });
  await migrate(database, release.path("migrations"));
  await addTenant(keyring);
  for (const queue of queuesOf(configs)) cloud.queues.add(queue);
  cloud.namespaces.push({ id: "kept", title: "postern-snapshots" });
  const secrets = {
    control: { POSTERN_KEYRING: keyring, POSTERN_ADMIN_TOKEN: generateKey(), DATABASE_URL: databaseUrl },
    edge: { POSTERN_KEYRING: keyring },
  };
  for (const [role, config] of Object.entries(configs)) {
    const bound = withNamespaces(config, new Map([["SNAPSHOTS", "kept"]]));
    cloud.workers.set(config.name, { config: bound, secrets: secrets[role], uploads: 1 });
  }
  return cloud;
}

// The stand-in also refuses an upload that needs a missing queue, Worker or class, or edits an applied migration.
test.runIf(hasRelease())(
  "a gateway of the release is migrated first, then gets its Workers, the edge last, and keeps its data",
  async () => {
    const cloud = await deployedByRelease(generateKey());
    const before = structuredClone(workersOf(cloud));
    const uploads = [];
    const { wrangler } = cloud;
    cloud.wrangler = async (call) => {
      if (call.args[0] === "deploy") {
        const { rows } = await database.transaction((session) =>
          session.query("select name from schema_migrations order by name"),
        );
        expect(rows.flat()).toEqual(readdirSync(projectPath("migrations")).sort());
        uploads.push(basename(call.args.at(-1), ".json"));
      }
      return await wrangler(call);
    };

    const { migrations, warnings } = await (await machine())(cloud);
    expect([migrations[0], warnings]).toEqual(["0003_people.sql", []]);
    expect(uploads).toEqual(["postern-control", "postern-sandbox", "postern"]);
    expect(cloud.namespaces).toHaveLength(1);
    for (const [index, { config, secrets }] of workersOf(cloud).entries()) {
      expect(secrets).toMatchObject(before[index].secrets);
      expect(config.kv_namespaces).toEqual(before[index].config.kv_namespaces);
      // Messages that wait in a queue of the release are still consumed.
      expect(config.queues.consumers?.map(({ queue }) => queue) ?? []).toEqual(
        expect.arrayContaining(before[index].config.queues.consumers?.map(({ queue }) => queue) ?? []),
      );
    }
  },
);
