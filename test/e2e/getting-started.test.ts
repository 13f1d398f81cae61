import { mkdtemp, readFile, symlink, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { expect, inject, test, vi } from "vitest";
import { projectPath } from "../../src/local/root.ts";
import { runCommand, spawnCommand, startDev } from "../support/command.ts";
import { newDataDir } from "../support/data-dir.ts";
import { callerAt, textResult } from "../support/harness.ts";
import { oauthClient } from "../support/sign-in.ts";
import { tenantAt } from "../support/tenant.ts";
import { newVisitor } from "../support/visitor.ts";

const page = await readFile(projectPath("docs/getting-started.md"), "utf8");
const blocksOf = (language) =>
  Array.from(page.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms")), ([, text]) => text);

const linkIn = (output) => output.match(/http:\S+\/(?:connect|approvals)\/[\w-]+/)[0];

/** A reader's folder, where `npx postern` is this checkout's command. */
async function newFolder() {
  const cwd = await mkdtemp(join(inject("scratch"), "reader-"));
  const bin = await mkdtemp(join(inject("scratch"), "bin-"));
  const npx = `#!/bin/sh\nshift\nexec "${process.execPath}" "${projectPath("src/cli/main.ts")}" "$@"\n`;
  await writeFile(join(bin, "npx"), npx, { mode: 0o755 });
  await symlink(await newDataDir(inject("scratch")), join(cwd, ".postern"));
  return { cwd, env: { PATH: `${bin}${delimiter}${process.env.PATH}` } };
}

test("the getting-started page works as it is typed, on free ports", { timeout: 240_000 }, async () => {
  const folder = await newFolder();
  const [startSamples, startPostern, ...steps] = blocksOf("sh");
  const wordsOf = (line) => line.trim().split(" ");

  const samples = spawnCommand(["--port", "0"], { ...folder, command: wordsOf(startSamples) });
  await writeFile(join(folder.cwd, "mcp.json"), blocksOf("json")[0]);
  const dev = await startDev({ ...folder, command: wordsOf(startPostern), dataDir: ".postern" });
  // As a reader has it who tried the demo first.
  await tenantAt(dev, "demo").must("PUT", "/config", {});
  const [samplesOrigin] = await vi.waitUntil(() => samples.output.match(/http:\/\/[\d.:]+/), 60_000);
  const onFreePorts = (text) =>
    text.replaceAll("http://127.0.0.1:3001", samplesOrigin).replaceAll("http://127.0.0.1:8787", dev.url);

  /** Runs the page's next block, in a shell that has the variables and functions of those before it. */
  async function next() {
    const script = `. ./state\nset -e\n${onFreePorts(steps.shift())}\n{ declare -f; echo "TOKEN=$TOKEN"; } > state`;
    const { code, output } = await runCommand(["-c", script], { ...folder, command: ["bash"] });
    expect(code, output).toBe(0);
    return output;
  }

  await writeFile(join(folder.cwd, "state"), "");
  await writeFile(join(folder.cwd, "postern.yaml"), onFreePorts(blocksOf("yaml")[0]));
  const applied = await next();
  expect(applied).toContain("Upstreams up: 3 of 3");
  expect(applied).toContain("0 faults, 0 warnings");
  expect(applied).not.toMatch(/warning:|upstream calc: server/);

  const portal = onFreePorts(page.match(/<(http.*)>/)[1]);
  const browser = newVisitor();
  const signInAs = async (account, form, visitor = browser) =>
    visitor.submit(await visitor.submit(form), { account });
  expect((await signInAs("alice", await browser.open(portal))).text).toMatch(/Teams: support.*All 4 tools/);

  const called = await next();
  expect(called).toMatch(/Desk.*Unknown tool: sum/s);
  await signInAs("ada", await browser.open(linkIn(called)));
  expect(await next()).toContain("ada now has 1.");

  const held = await browser.open(linkIn(await next()));
  const asBob = await signInAs("bob", await browser.submit(held, {}, "/sign-out"));
  expect((await browser.submit(asBob, { decision: "approve" })).text).toContain("Approved");
  expect(await next()).toContain('"refunded":true');

  // A link that is not for the visitor says who they are, and leads back to itself after they sign out.
  const stranger = newVisitor();
  await signInAs("carol", await stranger.open(portal), stranger);
  expect((await stranger.open(linkIn(called))).text).toContain("Signed in as carol");
  const refused = await stranger.open(held.url);
  expect(refused.text).toMatch(/may not decide.*Signed in as carol/);
  expect((await stranger.submit(refused, {}, "/sign-out")).url).toEqual(held.url);

  const client = await oauthClient({ url: portal, endpoint: () => dev.endpoint });
  const { url } = await signInAs("bob", await browser.open(client.authorizeUrl()));
  const { access_token } = await client.redeem(url.searchParams.get("code"));
  const bob = await callerAt(dev.endpoint, access_token).connect();
  expect(await bob.callTool({ name: "sum", arguments: { a: 2, b: 3 } })).toMatchObject(textResult(5));

  const untimed = (text) => text.replace(/\d+ ms/g, "");
  await expect
    .poll(() => untimed(samples.output))
    .toContain(untimed(page.match(/^tools\/call.*?(?=```)/ms)[0]));
  const audited = async () => (await tenantAt(dev, "default").must("GET", "/audit?name=get_order")).items;
  await expect.poll(audited, { timeout: 30_000 }).not.toEqual([]);
  expect(await next()).toMatch(/alice +shop\/get_order/);

  const left = await next();
  expect(left).toMatch(/Blocked alice.*"error".*Erased alice/s);
  expect(left).not.toMatch(/Desk|warning/);
  expect(steps).toEqual([]);
});
