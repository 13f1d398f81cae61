import { claimedVersion, responder } from "../../protocol/bridge/eras.ts";
import { checkedMessage, idOf, type RpcResponse, responseIn } from "../../protocol/request.ts";
import { LISTEN } from "../../protocol/subscriptions.ts";
import { reauthorize } from "../admission/authorize.ts";
import { methodNamed } from "../methods/index.ts";
import {
  isInClientSession,
  needsCallerSession,
  openSession,
  toCallerSession,
  toClientSession,
} from "../sessions/edge/route.ts";
import { serveGetStream } from "../subscriptions/get-stream.ts";
import { listen } from "../subscriptions/listen.ts";
import { isTaskInput, takeTaskInput } from "../tasks/methods.ts";
import { admit, type Inbound, readMessage } from "./inbound.ts";

/** Answers a request in the edge Worker. Of a stateful server's, those that need a session go on to its object. */
export async function serveAtEdge(inbound: Inbound): Promise<void> {
  const { http, reply } = inbound;
  const stateful = inbound.access.view.server.mode === "stateful";
  if (http.method === "GET") return serveGetStream(inbound);
  if (stateful && http.method === "DELETE") return toClientSession(inbound);

  const body = await readMessage(inbound);
  const response = responseIn(body);
  if (response && isTaskInput(response)) return answerTask(inbound, response);
  if (response && stateful) return toClientSession(inbound, body);
  reply.id = idOf(body);
  const message = checkedMessage(body);
  if (stateful && isInClientSession(message, http.headers)) return toClientSession(inbound, body);
  if (!("id" in message)) {
    // No session is there to hear a notification, but its version is checked like any other message's.
    claimedVersion(http.headers);
    return reply.acknowledge(202);
  }
  if (message.method === LISTEN) return listen(inbound, message);

  const method = methodNamed(message.method);
  const admitting = admit(inbound, message, [method.scope]);
  const { access, call } = admitting instanceof Promise ? await admitting : admitting;
  if (stateful && needsCallerSession(access, call)) return toCallerSession(inbound, body);
  const answering = method.answer(access, call, reply);
  const outcome = answering instanceof Promise ? await answering : answering;
  if (stateful && call.method === "initialize") await openSession(access, call, reply);
  reply.answer(outcome);
}

async function answerTask({ http, access, reply }: Inbound, response: RpcResponse): Promise<void> {
  await takeTaskInput(await reauthorize(access, ["call"]), responder(http.headers), response, reply);
  reply.acknowledge(202);
}
