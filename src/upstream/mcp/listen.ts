import { eraOf } from "../../protocol/bridge/eras.ts";
import { isObject, type Json } from "../../protocol/json.ts";
import { ACKNOWLEDGED, type Filter, LISTEN } from "../../protocol/subscriptions.ts";
import { unmasked } from "../credentials/mask.ts";
import { UpstreamError } from "../errors.ts";
import type { UpstreamEndpoint } from "../http.ts";
import type { Subscription, UpstreamMessage } from "../transport.ts";
import { declineRequests, UpstreamSession } from "./session.ts";

/** Holds one connection for notifications: a `subscriptions/listen` in 2026, a session's GET stream in 2025. */
export async function listen(subscription: Subscription): Promise<void> {
  const { protocol, timeoutSeconds } = subscription.upstream;
  const session = new UpstreamSession(renewing(subscription), { protocol });
  const attempt = new AbortController();
  const stop = (): void => attempt.abort();
  const timeOut = (): void => attempt.abort(new DOMException("The upstream timed out", "TimeoutError"));
  const opening = setTimeout(timeOut, timeoutSeconds * 1000);
  subscription.signal.addEventListener("abort", stop);

  const hold = eraOf(protocol).hasSessions ? listenInSession : listenByRequest;
  try {
    await hold(session, {
      ...subscription,
      signal: attempt.signal,
      onOpen(uris) {
        clearTimeout(opening);
        subscription.onOpen(uris);
      },
    });
  } finally {
    clearTimeout(opening);
    subscription.signal.removeEventListener("abort", stop);
    stop();
    await session.close();
  }
}

/** An endpoint that gets its credentials anew for each request. */
function renewing(subscription: Subscription): UpstreamEndpoint {
  let latest: UpstreamEndpoint | undefined;
  const renewed: UpstreamEndpoint = {
    url: subscription.upstream.url,
    headers: {},
    mask: unmasked,
    async fetch(url, init) {
      latest = await subscription.endpoint().catch((error) => {
        // The subscriber may have lost its access, and the session must be closed all the more.
        if (latest && init.method === "DELETE") return latest;
        throw error;
      });
      const { headers, fetch, mask } = latest;
      renewed.mask = mask;
      const own = Object.fromEntries(new Headers(init.headers));
      // A credential may be a cookie, beside those of the session.
      const cookie =
        headers.cookie && own.cookie ? { cookie: `${headers.cookie}; ${own.cookie}` } : undefined;
      return fetch(url, { ...init, headers: { ...headers, ...own, ...cookie } });
    },
  };
  return renewed;
}

async function listenByRequest(session: UpstreamSession, subscription: Subscription): Promise<void> {
  const { filter, signal } = subscription;
  let acknowledged = false;
  async function onMessage(incoming: UpstreamMessage): Promise<void> {
    const { message } = incoming;
    if (message.method !== ACKNOWLEDGED) return receive(subscription, incoming);
    if (!acknowledged) subscription.onOpen(agreedUris(filter, message.params.notifications));
    acknowledged = true;
  }
  const outcome = await session.request(LISTEN, { notifications: filter }, { signal, onMessage });
  if ("error" in outcome) {
    throw new UpstreamError("status", `the upstream refused to be listened to (${outcome.error.code})`);
  }
}

function agreedUris({ resourceSubscriptions: asked = [] }: Filter, agreed: Json | undefined): string[] {
  const uris = isObject(agreed) ? agreed.resourceSubscriptions : undefined;
  return Array.isArray(uris) ? asked.filter((uri) => uris.includes(uri)) : [];
}

/** The stream is opened first, since a 2025 server drops what it would send while there is none. */
async function listenInSession(session: UpstreamSession, subscription: Subscription): Promise<void> {
  const { filter, signal } = subscription;
  const hooks = { signal, onMessage: (incoming: UpstreamMessage) => receive(subscription, incoming) };
  async function subscribe(): Promise<void> {
    const agreed: string[] = [];
    for (const uri of filter.resourceSubscriptions ?? []) {
      if ("result" in (await session.request("resources/subscribe", { uri }, hooks))) agreed.push(uri);
    }
    subscription.onOpen(agreed);
  }

  await session.open(signal);
  const ending = await new Promise((resolve, reject) => {
    session.listen(hooks, () => subscribe().catch(reject)).then(resolve, reject);
  });
  if (ending === "refused")
    throw new UpstreamError("unsupported", "the upstream offers no notification stream");
}

async function receive({ onNotification }: Subscription, incoming: UpstreamMessage): Promise<void> {
  if ("id" in incoming.message) await declineRequests(incoming);
  else onNotification(incoming.message);
}
