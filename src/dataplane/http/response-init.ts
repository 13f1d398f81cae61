import type { Revision } from "../snapshots/revision.ts";

type HeaderRecord = Record<string, string>;

export const JSON_HEADERS = { "content-type": "application/json" };
export const STREAM_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-cache, no-transform",
  "x-accel-buffering": "no",
};

/** What each revision's plain JSON answers share. A `Response` copies a `Headers` faster than it reads an object. */
const usual = new WeakMap<Revision, ResponseInit>();

/** An answer's status and headers: `form` for its content type, `gathered` for CORS and the like, and its revision. */
export function responseInit(
  status: number,
  revision: Revision | undefined,
  form: HeaderRecord | undefined,
  gathered: HeaderRecord | undefined,
): ResponseInit {
  const isUsual = revision && status === 200 && form === JSON_HEADERS && !gathered;
  const known = isUsual && usual.get(revision);
  if (known) return known;

  const headers = new Headers({ ...gathered, ...form });
  if (revision) headers.set("postern-revision", String(revision.number));
  if (isUsual) usual.set(revision, { headers });
  return { status, headers };
}
