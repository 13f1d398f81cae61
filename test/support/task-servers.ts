import { InMemoryTaskMessageQueue, InMemoryTaskStore } from "@modelcontextprotocol/sdk/experimental/tasks";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import * as types from "@modelcontextprotocol/sdk/types.js";
import { sessionHandler } from "./session-handler.ts";

/*
 * Upstreams that run tools as tasks, in either era. A tool is `{ taskSupport?, asksFirst?, run }`, and `run`
 * is given `{ args, signal, ask, say }`: `ask` puts a request to the client, and `say` sets the status message.
 */

const TASKS = "io.modelcontextprotocol/tasks";
const NEEDS_TASKS = {
  code: -32021,
  message: "This needs tasks",
  data: { requiredCapabilities: { extensions: { [TASKS]: {} } } },
};
const POLL_MS = 100;
const TTL_MS = 600_000;

const definitionsOf = (tools) =>
  Object.entries(tools).map(([name, { taskSupport }]) => ({
    name,
    inputSchema: { type: "object" },
    execution: taskSupport && { taskSupport },
  }));

/** On the 1.x SDK's own task store and message queue, with a session for each client. */
export function taskServer2025(tools) {
  return sessionHandler(() => {
    const taskStore = new InMemoryTaskStore();
    const capabilities = { tools: {}, tasks: { cancel: {}, requests: { tools: { call: {} } } } };
    const options = { capabilities, taskStore, taskMessageQueue: new InMemoryTaskMessageQueue() };
    const server = new Server({ name: "tasks", version: "1" }, options);
    const closed = new AbortController();
    server.onclose = () => {
      closed.abort();
      taskStore.cleanup();
    };
    server.setRequestHandler(types.ListToolsRequestSchema, () => ({ tools: definitionsOf(tools) }));
    server.setRequestHandler(types.CallToolRequestSchema, async ({ params }, request) => {
      const { run, taskSupport } = tools[params.name];
      const given = { args: params.arguments, signal: closed.signal };
      if (!params.task && taskSupport === "required") throw new types.McpError(-32601, "This needs a task");
      if (!params.task) return run(given);

      const task = await request.taskStore.createTask({ ttl: TTL_MS, pollInterval: POLL_MS });
      const { taskId } = task;
      const say = (message) => taskStore.updateTaskStatus(taskId, "working", message);
      const ask = (question) =>
        request.sendRequest(question, types.ResultSchema, { relatedTask: { taskId } }).finally(say);
      Promise.resolve(run({ ...given, ask, say }))
        .then((result) => taskStore.storeTaskResult(taskId, result.isError ? "failed" : "completed", result))
        // It was cancelled meanwhile.
        .catch(() => {});
      return { task };
    });
    return server;
  });
}

/** Written out, since the 2.x SDK leaves the extension to its users. `others` takes all that is not about these tools. */
export function taskServer2026(tools, others?) {
  const tasks = new Map();

  function start(run, given) {
    const now = new Date().toISOString();
    const state = { taskId: crypto.randomUUID(), status: "working", createdAt: now, lastUpdatedAt: now };
    Object.assign(state, { ttlMs: TTL_MS, pollIntervalMs: POLL_MS });
    const task = { state, asked: new Map(), stop: new AbortController() };
    const end = (ending) => state.status === "working" && Object.assign(state, ending);
    const ask = (request) =>
      new Promise((answer) => task.asked.set(crypto.randomUUID(), { request, answer }));
    const say = (statusMessage) => Object.assign(state, { statusMessage });
    task.stop.signal.onabort = () => end({ status: "cancelled" });
    Promise.resolve(run({ ...given, ask, say, signal: task.stop.signal })).then(
      (result) => end({ status: "completed", result }),
      ({ message }) => end({ status: "failed", error: { code: -32603, message } }),
    );
    tasks.set(state.taskId, task);
    return { ...state, resultType: "task" };
  }

  async function call({ name, arguments: args, inputResponses }, declared) {
    const { run, taskSupport, asksFirst } = tools[name];
    if (taskSupport === "required" && !declared) throw NEEDS_TASKS;
    if (asksFirst && !inputResponses) return { resultType: "input_required", inputRequests: asksFirst };
    return taskSupport && declared ? start(run, { args, inputResponses }) : await run({ args });
  }

  function aboutTask(method, { taskId, inputResponses = {} }, declared) {
    if (!declared) throw NEEDS_TASKS;
    if (!tasks.has(taskId)) throw { code: -32602, message: "No such task" };
    const { state, asked, stop } = tasks.get(taskId);
    if (method === "tasks/cancel") stop.abort();
    for (const [key, response] of Object.entries(inputResponses)) {
      asked.get(key)?.answer(response);
      asked.delete(key);
    }
    if (method !== "tasks/get") return {};
    if (asked.size === 0 || state.status !== "working") return state;
    const inputRequests = Object.fromEntries([...asked].map(([key, { request }]) => [key, request]));
    return { ...state, status: "input_required", inputRequests };
  }

  function describe(method) {
    const capabilities = { tools: {}, extensions: { [TASKS]: {} } };
    if (method === "server/discover") return { supportedVersions: ["2026-07-28"], capabilities };
    if (method === "tools/list") return { tools: definitionsOf(tools) };
    throw { code: -32601, message: "Method not found" };
  }

  return async (request: Request) => {
    const { id, method, params } = await request
      .clone()
      .json()
      .catch(() => ({}));
    const isCall = method === "tools/call" && Object.hasOwn(tools, params?.name);
    const isAboutTask = /^tasks\/(get|update|cancel)$/.test(method);
    const { headers } = request;
    const isMirrored =
      headers.get("Mcp-Method") === method && headers.get("Mcp-Name") === (params?.taskId ?? params?.name);
    if (others && !((isCall || isAboutTask) && isMirrored)) return others(request);

    const declared = params?._meta?.["io.modelcontextprotocol/clientCapabilities"]?.extensions?.[TASKS];
    try {
      if ((isCall || isAboutTask) && !isMirrored) throw { code: -32020, message: "Header mismatch" };
      const result = isCall
        ? await call(params, declared)
        : isAboutTask
          ? aboutTask(method, params, declared)
          : describe(method);
      return Response.json({ jsonrpc: "2.0", id, result: { resultType: "complete", ...result } });
    } catch (error) {
      return Response.json({ jsonrpc: "2.0", id, error }, { status: error.code === -32602 ? 200 : 400 });
    }
  };
}
