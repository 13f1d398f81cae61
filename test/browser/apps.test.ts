import { createServer as createClock } from "@modelcontextprotocol/server-basic-vanillajs";
import { createServer as createMonitor } from "@modelcontextprotocol/server-system-monitor";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { createTenant, startRawUpstream } from "../support/harness.ts";
import { sessionHandler } from "../support/session-handler.ts";
import { startFetchUpstream } from "../support/upstreams.ts";
import { newPage } from "./browser.ts";

/** A host on the extension's own bridge. It shows a tool's page, and forwards that page's calls to the gateway. */
const HOST = `
  import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
  import { AppBridge, getToolUiResourceUri, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

  window.showApp = async ({ url, token, name }) => {
    const info = { name: "host", version: "1" };
    const client = new Client(info);
    const requestInit = { headers: { Authorization: "Bearer " + token } };
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
    const tool = (await client.listTools()).tools.find((tool) => tool.name === name);
    const { contents } = await client.readResource({ uri: getToolUiResourceUri(tool) });
    const result = await client.callTool({ name, arguments: {} });

    const frame = document.body.appendChild(document.createElement("iframe"));
    frame.sandbox = "allow-scripts";
    frame.style = "width: 900px; height: 700px";
    const bridge = new AppBridge(client, info, { serverTools: {} });
    bridge.oninitialized = () => bridge.sendToolInput({ arguments: {} }).then(() => bridge.sendToolResult(result));
    await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
    frame.srcdoc = contents[0].text;
  };`;

test("the extension's example apps work in its host bridge, renamed and with only their tools selected", async () => {
  const stdin = { contents: HOST, resolveDir: import.meta.dirname };
  const { outputFiles } = await build({ stdin, bundle: true, write: false });
  const host = await startRawUpstream(({ path }, response) => {
    const [type, body] =
      path === "/host.js"
        ? ["javascript", outputFiles[0].text]
        : ["html", '<body><script src="/host.js"></script>'];
    return response.writeHead(200, { "Content-Type": `text/${type}; charset=utf-8` }).end(body);
  });
  const clock = await startFetchUpstream(sessionHandler(createClock));
  const monitor = await startFetchUpstream(sessionHandler(createMonitor));
  const expose = {
    clock: { tools: ["get-time"], overrides: { "get-time": { name: "now" } } },
    monitor: { tools: ["*"], prefix: "sys_" },
  };
  const tenant = await createTenant({
    upstreams: { clock: { url: clock.url }, monitor: { url: monitor.url } },
    servers: {
      main: { allowedOrigins: [host.origin], expose, grants: [{ to: ["any"], access: { tools: ["*/*"] } }] },
    },
  });
  const { url, token } = await tenant.caller("main");
  const page = await newPage();
  async function show(name) {
    await page.goto(host.origin);
    await page.evaluate((app) => window.showApp(app), { url, token, name });
    return page.frameLocator("iframe");
  }

  const clockApp = await show("now");
  const time = () => clockApp.locator("#server-time").textContent();
  await expect.poll(time).toMatch(/^\d{4}-/);
  const first = await time();
  await clockApp.getByRole("button", { name: "Get Server Time" }).click();
  await expect.poll(time).not.toBe(first);
  expect(await time()).toMatch(/^\d{4}-/);

  // Memory is shown only once the page has called the tool that is for it alone.
  const monitorApp = await show("sys_get-system-info");
  await expect.poll(() => monitorApp.locator("#memory-percent").textContent()).toMatch(/^\d+%$/);
  expect(monitor.requests.map(({ body }) => body?.params?.name)).toContain("poll-system-stats");
});
