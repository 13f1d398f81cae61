import { PromptSchema, ResourceSchema, ResourceTemplateSchema, ToolSchema } from "@modelcontextprotocol/core";
import type { Kind } from "../../contracts/snapshot.ts";
import { utf8Length } from "../../platform/byte-string.ts";
import { hashOf } from "../../platform/hash.ts";
import { LIMITS } from "../../platform/limits.ts";
import { canonicalJson, isObject, type Json, type JsonObject, parseJson } from "../../protocol/json.ts";
import type { PolledObject } from "../store/catalogs.ts";
import { headerProblem } from "./header-problem.ts";
import { mend } from "./mend.ts";
import { inputSchemaProblem, mendEmptyMaps, outputSchemaProblem } from "./schema-problem.ts";

/** The official clients check every item of a list against these, and one failure fails the list. */
const SHAPES = {
  tool: { schema: ToolSchema, nameField: "name" },
  resource: { schema: ResourceSchema, nameField: "uri" },
  template: { schema: ResourceTemplateSchema, nameField: "uriTemplate" },
  prompt: { schema: PromptSchema, nameField: "name" },
} as const;

function isDeeperThan(value: Json | undefined, depth: number): boolean {
  if (!isObject(value) && !Array.isArray(value)) return false;
  return depth === 0 || Object.values(value).some((child) => isDeeperThan(child, depth - 1));
}

function toolProblem({ inputSchema, outputSchema }: JsonObject): string | undefined {
  const input = inputSchema as JsonObject;
  const output = isObject(outputSchema) ? outputSchemaProblem(outputSchema) : undefined;
  return inputSchemaProblem(input) ?? headerProblem(input) ?? output;
}

function problemOf(kind: Kind, name: string, text: string): string | undefined {
  const { schema, nameField } = SHAPES[kind];
  const definition = JSON.parse(text);
  const [issue] = schema.safeParse(definition).error?.issues ?? [];
  if (issue) return `${issue.path.join(".") || "definition"}: ${issue.message}`;
  if (name === "") return `${nameField}: must not be empty`;
  return kind === "tool" ? toolProblem(definition) : undefined;
}

/** The item itself if it fits its kind, and otherwise a copy that is mended as far as it can be. */
function mended(kind: Kind, item: Json): Json {
  const issues = SHAPES[kind].schema.safeParse(item).error?.issues;
  const text = JSON.stringify(item);
  if (!issues && !text.includes("[]")) return item;
  const copy = parseJson(text);
  mend(copy, issues ?? []);
  if (kind === "tool" && isObject(copy)) [copy.inputSchema, copy.outputSchema].forEach(mendEmptyMaps);
  return copy;
}

/** Names, hashes and checks one item of a list. */
export async function examine(kind: Kind, item: Json): Promise<PolledObject> {
  const { nameField } = SHAPES[kind];
  const named = isObject(item) ? item[nameField] : undefined;
  const name = typeof named === "string" ? named : "";
  const tooDeep = isDeeperThan(item, LIMITS.requestDepth);
  const kept = tooDeep ? { [nameField]: name } : mended(kind, item);

  const definition = JSON.stringify(kept);
  const hash = await hashOf(canonicalJson(kept));
  return {
    key: await hashOf(JSON.stringify([kind, name || { hash }])),
    kind,
    name,
    hash,
    definition,
    bytes: utf8Length(definition),
    reason: tooDeep
      ? `definition: nested more than ${LIMITS.requestDepth} deep`
      : problemOf(kind, name, definition),
  };
}
