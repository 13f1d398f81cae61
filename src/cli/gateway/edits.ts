import type { Edited } from "../../api/types.ts";
import type { TenantDocument } from "../../control/config/document.ts";
import { type Merged, refuseFile } from "../files/source.ts";
import { progress } from "../terminal.ts";
import { type Api, Refusal, WAIT } from "./api.ts";

/** A request that changes the tenant's document. */
export interface Edit {
  api: Api;
  method: "PUT" | "POST";
  /** The document to send. The gateway's faults are traced back to the lines of its files. */
  source?: Merged;
}

export function replaceDocument(tenant: Api, source: Merged): Edit {
  return { api: tenant.at("config"), method: "PUT", source };
}

export async function readDocument(tenant: Api): Promise<{ document: TenantDocument; version: number }> {
  const { answer, headers } = await tenant.at("config").exchange<TenantDocument>("GET");
  return { document: answer, version: Number(headers.get("ETag")?.match(/\d+/)?.[0]) };
}

export async function preview({ api, method, source }: Edit): Promise<Edited> {
  try {
    return await api.send<Edited>(method, { body: source?.data, query: { dryRun: true } });
  } catch (error) {
    if (source && error instanceof Refusal && error.errors.length > 0) throw refuseFile(source, error.errors);
    throw error;
  }
}

/** Makes the edit and waits until it is published. If another admin gets in first, it fails, so the diff is true. */
export async function publish(edit: Edit): Promise<Edited> {
  const { version, diff } = await preview(edit);
  const request = { body: edit.source?.data, query: WAIT, ifMatch: version };
  const edited = await progress("Polling and publishing", () => edit.api.send<Edited>(edit.method, request));
  return { ...edited, diff };
}

export function describeEdit({ changed, diff = [] }: Edited): string[] {
  if (!changed) return ["No changes."];
  if (diff.length === 0) return ["The document is written differently, but means the same."];
  return diff.map(({ type, server, text }) =>
    server && type !== "server" ? `server ${server}: ${text}` : text,
  );
}
