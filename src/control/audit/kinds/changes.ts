import * as z from "zod";
import { type EntrySource, equals } from "../filters.ts";

export const changeSchema = z.object({
  kind: z.literal("change"),
  id: z.uuid(),
  at: z.iso.datetime(),
  actor: z.string().describe("`operator`, or `sub:SUBJECT` for an admin token."),
  tokenId: z.uuid().optional(),
  action: z.string(),
  target: z.string().optional(),
});

export const changes: EntrySource = {
  table: "changes",
  only: "source = 'admin'",
  columns: `actor, token_id as "tokenId", action, target`,
  filters: {
    actor: equals("actor"),
    action: equals("action"),
    tokenId: equals("token_id::text"),
    // The calls that met a request for approval have its id as their `requestId`, and its decision as its target.
    requestId: equals("target"),
  },
};
