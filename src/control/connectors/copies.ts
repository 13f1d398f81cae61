import { decodeJwt } from "jose";
import { Tunnel } from "../../upstream/connector/tunnel.ts";
import {
  type Hello,
  type OfferedEntry,
  type RequestHead,
  type ResponseHead,
  type Route,
  SILENCE_MS,
} from "../../upstream/connector/wire.ts";

/** Subjects are assigned to copies in this many groups, which bounds what is stored and names nobody. */
const SUBJECT_GROUPS = 64;
const HELLO = "hello/";
const ASSIGNED = "assigned/";

/** What stays with a socket while the object hibernates. */
interface Attachment {
  token: string;
  connectedAt: number;
  /** Set once it has said hello. */
  id?: string;
}

/** One running `postern connect`. */
export interface Copy extends Attachment {
  socket: WebSocket;
  tunnel: Tunnel<RequestHead, ResponseHead>;
  hello?: Hello;
  /** That of the tenant's keys, as its token says. */
  epoch: number;
}

/** The copies of one connector that hold a socket, and which of them serves whom. */
export class Copies {
  readonly #state: DurableObjectState;
  readonly #bySocket = new Map<WebSocket, Copy>();

  /** Takes up the sockets that were open before the object hibernated. */
  constructor(state: DurableObjectState) {
    this.#state = state;
    for (const socket of state.getWebSockets()) {
      const attachment: Attachment | null = socket.deserializeAttachment();
      if (attachment) this.#track(socket, attachment);
    }
  }

  get all(): Copy[] {
    return [...this.#bySocket.values()];
  }

  /** Those that can take a request. */
  get online(): Copy[] {
    return this.all.filter((copy) => copy.hello && !this.isSilent(copy));
  }

  at(socket: WebSocket): Copy | undefined {
    return this.#bySocket.get(socket);
  }

  isSilent({ socket, connectedAt }: Copy): boolean {
    const heardAt = this.#state.getWebSocketAutoResponseTimestamp(socket)?.getTime() ?? connectedAt;
    return Date.now() - heardAt > SILENCE_MS;
  }

  add(socket: WebSocket, token: string): void {
    const attachment = { token, connectedAt: Date.now() };
    this.#state.acceptWebSocket(socket);
    socket.serializeAttachment(attachment);
    this.#track(socket, attachment);
  }

  /** The list of entries may be larger than an attachment can be, so it goes to storage. */
  greet(copy: Copy, hello: Hello): void {
    const { token, connectedAt } = Object.assign(copy, { id: hello.id, hello });
    copy.socket.serializeAttachment({ token, connectedAt, id: hello.id } satisfies Attachment);
    this.#state.storage.kv.put(HELLO + hello.id, hello);
  }

  /** Closes its socket, and fails its calls with this reason. */
  drop({ socket, tunnel }: Copy, reason: string, code = 1000): void {
    this.#bySocket.delete(socket);
    tunnel.close(reason);
    try {
      socket.serializeAttachment(null);
      socket.close(code, reason);
    } catch {
      // It was closed already.
    }
  }

  /** Forgets the entries of the copies that have left, with a word or in a restart of the object. */
  prune(): void {
    const { kv } = this.#state.storage;
    const present = new Set(this.all.map(({ id }) => HELLO + id));
    for (const [key] of [...kv.list({ prefix: HELLO })]) if (!present.has(key)) kv.delete(key);
  }

  /** The copy that has this subject's process, or else any that offers the entry. */
  serving({ entry, subject = "" }: Route): Copy | undefined {
    const candidates = this.online.filter((copy) => offerOf(copy, entry)?.kind);
    const [first] = candidates;
    if (!first) return undefined;

    const { kv } = this.#state.storage;
    const key = `${ASSIGNED}${offerOf(first, entry)?.shared ? "all" : groupOf(subject)}/${entry}`;
    const assigned = kv.get<string>(key);
    const known = candidates.find(({ id }) => id === assigned);
    if (known) return known;
    const chosen = candidates[Math.floor(Math.random() * candidates.length)] ?? first;
    kv.put(key, chosen.id);
    return chosen;
  }

  #track(socket: WebSocket, attachment: Attachment): void {
    const hello = attachment.id ? this.#state.storage.kv.get<Hello>(HELLO + attachment.id) : undefined;
    const { epoch = 0 } = decodeJwt<{ epoch?: number }>(attachment.token);
    this.#bySocket.set(socket, { ...attachment, socket, hello, epoch, tunnel: new Tunnel(socket) });
  }
}

export function offerOf({ hello }: Copy, entry: string): OfferedEntry | undefined {
  return hello?.entries.find(({ name }) => name === entry);
}

function groupOf(subject: string): number {
  let hash = 0;
  for (let at = 0; at < subject.length; at++) hash = (hash * 31 + subject.charCodeAt(at)) % SUBJECT_GROUPS;
  return hash;
}
