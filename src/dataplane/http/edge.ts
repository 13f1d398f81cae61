import { claimedVersion, responder } from "../../protocol/bridge/eras.ts";
import type { Json } from "../../protocol/json.ts";
import { checkedMessage, idOf, type RpcResponse, responseIn } from "../../protocol/request.ts";
import { LISTEN } from "../../protocol/subscriptions.ts";
import { reauthorize } from "../admission/authorize.ts";
import { type Method, methodNamed } from "../methods/index.ts";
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
import { type Admitted, admit, type Inbound, wrongMethod } from "./inbound.ts";
import type { Reply } from "./reply.ts";

/** Answers a request in the edge Worker. Of a stateful server's, those that need a session go on to its object. */
export function serveAtEdge(inbound: Inbound, body: Json | undefined): void | Promise<void> {
  const { http, access, reply } = inbound;
  const stateful = access.view.server.mode === "stateful";
  if (body === undefined) {
    if (http.method === "GET") return serveGetStream(inbound);
    if (stateful && http.method === "DELETE") return toClientSession(inbound);
    throw wrongMethod();
  }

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
  if (stateful) return answerStateful(inbound, body, method, admitting);
  if (admitting instanceof Promise) return admitting.then((admitted) => answer(method, admitted, reply));
  return answer(method, admitting, reply);
}

/** Not `async`, so that an answer which is at hand, such as a list, is sent without a wait. */
function answer(method: Method, { access, call }: Admitted, reply: Reply): void | Promise<void> {
  const answering = method.answer(access, call, reply);
  if (answering instanceof Promise) return answering.then((outcome) => reply.answer(outcome));
  reply.answer(answering);
}

async function answerStateful(
  inbound: Inbound,
  body: Json,
  method: Method,
  admitting: Admitted | Promise<Admitted>,
): Promise<void> {
  const { access, call } = await admitting;
  if (needsCallerSession(access, call)) return toCallerSession(inbound, body);
  const outcome = await method.answer(access, call, inbound.reply);
  if (call.method === "initialize") await openSession(access, call, inbound.reply);
  inbound.reply.answer(outcome);
}

async function answerTask({ http, access, reply }: Inbound, response: RpcResponse): Promise<void> {
  await takeTaskInput(await reauthorize(access, ["call"]), responder(http.headers), response, reply);
  reply.acknowledge(202);
}
