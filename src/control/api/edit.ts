import * as z from "zod";
import { certificateProblem } from "../../upstream/credentials/index.ts";
import { recordExportEnd } from "../audit/export/ending.ts";
import { checkDocument } from "../config/check.ts";
import { changedParts, checkSize, isSame, type TenantDocument } from "../config/document.ts";
import type { TenantConfig } from "../config/schema.ts";
import { commitChange, type Position } from "../store/changes.ts";
import { isForeignKeyViolation, isUniqueViolation } from "../store/database.ts";
import { readDocument, replaceDocument, type StoredDocument } from "../store/documents.ts";
import { deleteSecret } from "../store/secrets.ts";
import { flagSchema, isWaiting, writeQuery, writtenSchema } from "./acknowledge.ts";
import { admitAgain } from "./authorize.ts";
import { ensureTenant } from "./creation.ts";
import { differencesSchema, preview, warningsFor } from "./preview.ts";
import { exists, invalid, notFound, Problem } from "./problem.ts";
import { type ApiContext, json, refusals } from "./router.ts";
import { settle } from "./settle.ts";

/** A change to a tenant's document. */
export interface Edit {
  tenant: string;
  action: string;
  target?: string;
  createsTenant?: boolean;
  /** Gives the new document, unchecked. It runs again whenever another writer gets there first. */
  apply(current: TenantDocument): unknown;
  /** Deleted in the same transaction, so the new document must not name it. */
  deletesSecret?: string;
}

const editedSchema = writtenSchema
  .extend({
    changed: z.boolean().describe("False if the document was the same already."),
    diff: differencesSchema.optional().describe("With ?dryRun=true, what the write would change."),
  })
  .meta({ id: "Edited" });

type Edited = z.output<typeof editedSchema>;

export const createOnlyHeaders = z.object({
  "if-none-match": z.string().optional().describe("With *, a PUT only creates: 412 if it exists."),
});

export function isCreateOnly(c: ApiContext): boolean {
  return c.req.header("If-None-Match")?.trim() === "*";
}

/** What every route that edits the document takes and gives. */
export const editRequest = {
  query: writeQuery.extend({ dryRun: flagSchema.describe("Answer with the diff and change nothing.") }),
  headers: createOnlyHeaders.extend({
    "if-match": z.string().optional().describe("The ETag that the edit is based on."),
  }),
};
export const editResponses = {
  200: json("Saved, or with ?dryRun=true previewed", editedSchema),
  ...refusals,
};

/** Each lost race means that another writer won, so this many concurrent writers all succeed. */
const MOST_ATTEMPTS = 100;
const FIRST_BACKOFF_MS = 25;
const LONGEST_BACKOFF_MS = 1000;

const NO_TENANT: StoredDocument = { version: 0, sequence: 0, document: {}, secrets: new Set() };

export function setEtag(c: ApiContext, version: number): void {
  c.header("ETag", `"${version}"`);
}

/** Reads, edits, checks and writes the document, starting over if its version has moved meanwhile. */
export async function editDocument(c: ApiContext, edit: Edit): Promise<Edited> {
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    const edited = await tryEdit(c, edit);
    if (edited) {
      setEtag(c, edited.version);
      return edited;
    }
    await scheduler.wait(Math.random() * Math.min(FIRST_BACKOFF_MS * 2 ** attempt, LONGEST_BACKOFF_MS));
    await admitAgain(c);
  }
  throw new Problem(503, "Too many writers are changing this tenant at once. Nothing was saved; try again.");
}

async function tryEdit(c: ApiContext, edit: Edit): Promise<Edited | undefined> {
  const { tenant } = edit;
  const stored = await readDocument(c.var.db, tenant);
  if (!stored && !edit.createsTenant) throw notFound("tenant", tenant);
  checkPrecondition(c.req.header("If-Match"), stored?.version);

  if (stored && edit.createsTenant && isCreateOnly(c)) throw exists("tenant", tenant);

  const current = stored ?? NO_TENANT;
  const { after, config } = check(c, tenant, edit.apply(current.document), current.secrets);
  const changed =
    current.version === 0 || edit.deletesSecret !== undefined || !isSame(current.document, after);
  if (c.req.query("dryRun") === "true") {
    return { version: current.version, changed, ...(await preview(c, tenant, config, edit.deletesSecret)) };
  }

  if (!stored) await ensureTenant(c, tenant);
  const position = changed ? await commit(c, edit, current, after, config) : current;
  if (!position) return undefined;

  const upstreams = [...changedParts(current.document, after, "upstreams").keys()];
  const written = await settle(c, tenant, position, upstreams);
  if (isWaiting(c)) return { ...written, changed };
  const servers = changedParts(current.document, after, "servers");
  return { ...written, changed, warnings: await warningsFor(c, tenant, new Set(servers.keys())) };
}

/** Weak tags count, because Cloudflare weakens the ETag of a response that it compresses. */
function checkPrecondition(ifMatch: string | undefined, version: number | undefined): void {
  if (ifMatch === undefined) return;
  if (version === undefined) throw new Problem(412, "If-Match was sent, but the tenant does not exist.");
  const tags = ifMatch.split(",").map((tag) => tag.trim().replace(/^(?:W\/)?"(.*)"$/, "$1"));
  if (!tags.includes("*") && !tags.includes(String(version))) {
    throw new Problem(412, `The document has changed: its version is now ${version}. Read it again.`);
  }
}

function check(
  c: ApiContext,
  tenant: string,
  document: unknown,
  secrets: Set<string>,
): { after: TenantDocument; config: TenantConfig } {
  const { config, faults } = checkDocument(document, {
    local: c.env.POSTERN_LOCAL === "true",
    hasSecret: (name) => secrets.has(name),
    certificateProblem: (binding) => certificateProblem(c.env, tenant, binding),
  });
  if (faults) throw invalid(faults);
  const after = document as TenantDocument;
  checkSize(after);
  return { after, config };
}

/** Undefined if the edit lost a race. */
async function commit(
  c: ApiContext,
  { tenant, action, target, deletesSecret }: Edit,
  current: StoredDocument,
  after: TenantDocument,
  config: TenantConfig,
): Promise<Position | undefined> {
  const { db, admin } = c.var;
  const version = current.version + 1;
  const change = { tenant, actor: admin.actor, action, target, publishes: true };
  const statements = replaceDocument(db, { tenant, version, before: current.document, after, config });
  statements.push(...recordExportEnd(db, change, current.document, after));
  if (deletesSecret !== undefined) statements.push(deleteSecret(db, tenant, deletesSecret));
  try {
    return { ...(await commitChange(db, change, statements)), version };
  } catch (error) {
    if (isUniqueViolation(error) || isForeignKeyViolation(error)) return undefined;
    throw error;
  }
}
