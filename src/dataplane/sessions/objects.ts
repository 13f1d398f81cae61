import type { Namespace } from "../../platform/objects.ts";
import type { SessionRecord } from "./object/store.ts";

/*
 * The stateful route runs in two places. edge/ runs in the edge Worker, and chooses a session's Durable
 * Object. The rest runs in that object: object/ faces the client, upstream/ keeps the sessions with 2025
 * upstreams, and input/ carries an upstream's requests for input across the eras. counter/ is a second
 * object, which counts each caller's sessions.
 */

export interface SessionObject {
  open(beginning: Pick<SessionRecord, "endpoint" | "epoch" | "client" | "seat">): Promise<void>;
  isOpen(): Promise<boolean>;
  fetch(url: string, init: RequestInit): Promise<Response>;
}

export interface SessionCounterObject {
  /** Counts a new session, or gives false if the caller has no room for it. */
  take(session: string): Promise<boolean>;
  free(session: string): Promise<void>;
}

export interface SessionBindings {
  SESSIONS: Namespace<SessionObject>;
  SESSION_COUNTERS: Namespace<SessionCounterObject>;
  POSTERN_SESSION_IDLE_SECONDS?: string;
}
