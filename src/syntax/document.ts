import {
  CORE_SCHEMA,
  defineScalarTag,
  EVENT_ID,
  type Event,
  floatCoreTag,
  getScalarValue,
  intCoreTag,
  load,
  mergeTag,
  parseEvents,
  SCALAR_STYLE,
  type ScalarEvent,
  type ScalarTagDefinition,
  YAMLException,
} from "js-yaml";
import { PosternError } from "../platform/errors.ts";
import { LIMITS } from "../platform/limits.ts";
import { messageOf } from "../platform/log.ts";
import { LOSES_DIGITS, losesDigits } from "./numbers.ts";
import { parseStrictJson } from "./strict-json.ts";

/** The text is not JSON or YAML, or holds too much. */
export class DocumentError extends PosternError {
  readonly code: "malformed" | "too-large";

  constructor(code: DocumentError["code"], message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Refuses a whole number that would be rounded, and `.inf` and `.nan`, which would become null. */
function exact(tag: ScalarTagDefinition<number>, text: string): ScalarTagDefinition<number> {
  return defineScalarTag(tag.tagName, {
    ...tag,
    resolve(written, ...rest) {
      const value = tag.resolve(written, ...rest);
      if (typeof value !== "number" || !losesDigits(written, value)) return value;
      const isIt = (event: Event): boolean =>
        event.type === EVENT_ID.SCALAR &&
        event.style === SCALAR_STYLE.PLAIN &&
        getScalarValue(text, event) === written;
      const place = parseEvents(text, {}).find(isIt) as ScalarEvent | undefined;
      return YAMLException.throwAt(text, place?.valueStart ?? 0, LOSES_DIGITS);
    },
  });
}

function loadYaml(text: string): unknown {
  const schema = CORE_SCHEMA.withTags(mergeTag, exact(intCoreTag, text), exact(floatCoreTag, text));
  // `<<` may bring a hundred keys into each of a thousand upstreams.
  return load(text, { schema, maxTotalMergeKeys: 100_000 });
}

export function tooLarge(): DocumentError {
  const limit = `${LIMITS.documentBytes / 2 ** 20} MiB`;
  return new DocumentError("too-large", `As JSON, the document is larger than the limit of ${limit}.`);
}

/** Stops as soon as the limit is certain to be passed, since YAML aliases can stand for gigabytes. */
function stringifyWithinLimit(document: unknown): string {
  let leastSize = 0;
  return JSON.stringify(document, function (this: unknown, key, value) {
    leastSize += 1 + (Array.isArray(this) ? 0 : key.length) + (typeof value === "string" ? value.length : 0);
    if (leastSize > LIMITS.documentBytes) throw tooLarge();
    return value;
  });
}

function causeOf(error: unknown): string {
  if (error instanceof RangeError) return "it is nested too deeply";
  if (!(error instanceof YAMLException)) return messageOf(error);
  const { reason, mark } = error;
  return mark ? `${reason} at line ${mark.line + 1}, column ${mark.column + 1}` : reason;
}

/** Reads a document, or one part of it, as plain JSON data. The `yaml` package would need 300 MB for 4 MiB. */
export function parseDocument(text: string, format: "JSON" | "YAML"): unknown {
  try {
    if (format === "JSON") return parseStrictJson(text, { exactNumbers: true });
    return JSON.parse(stringifyWithinLimit(loadYaml(text)));
  } catch (error) {
    if (error instanceof DocumentError) throw error;
    throw new DocumentError("malformed", `The body is not valid ${format}: ${causeOf(error)}`, {
      cause: error,
    });
  }
}
