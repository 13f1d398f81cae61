import { dump, EVENT_ID, type Event, getScalarValue, parseEvents, YAMLException } from "js-yaml";
import { DocumentError, parseDocument } from "./document.ts";
import { type Parsed, type Place, SyntaxFault } from "./parsed.ts";

/** A place, with the text of a scalar, which may turn out to be a key. */
type Written = Place & { text?: string };

/** The data is read by the gateway's own code, so the two cannot disagree. */
export function parseYaml(text: string): Parsed {
  try {
    return { data: parseDocument(text, "YAML"), root: placesIn(text) };
  } catch (error) {
    if (!(error instanceof DocumentError)) throw error;
    if (!(error.cause instanceof YAMLException)) throw new SyntaxFault(error.message, 0);
    throw new SyntaxFault(`Not valid YAML: ${error.cause.reason}`, error.cause.mark?.position ?? 0);
  }
}

export function formatYaml(data: unknown): string {
  return dump(data, { lineWidth: -1, noRefs: true });
}

/** What comes from an alias or a merge key is placed where its anchor has it. */
function placesIn(source: string): Place {
  const events = parseEvents(source, {}).values();
  const anchors = new Map<string, Written>();

  function next(): Written | undefined {
    const event = events.next().value;
    if (!event || event.type === EVENT_ID.POP) return undefined;
    if (event.type === EVENT_ID.DOCUMENT) return next();
    const anchor = source.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return { ...anchors.get(anchor), offset: event.anchorStart };
    const place = read(event);
    if (anchor) anchors.set(anchor, place);
    return place;
  }

  function read(event: Extract<Event, { tagStart: number }>): Written {
    if (event.type === EVENT_ID.SCALAR) {
      return { offset: Math.max(event.valueStart, 0), text: getScalarValue(source, event) };
    }
    return { offset: event.start, children: event.type === EVENT_ID.SEQUENCE ? items() : entries() };
  }

  function items(): Map<string, Place> {
    const children = new Map<string, Place>();
    for (let item = next(); item; item = next()) children.set(String(children.size), item);
    return children;
  }

  function entries(): Map<string, Place> {
    const children = new Map<string, Place>();
    for (let key = next(); key; key = next()) {
      const value = next();
      children.set(key.text ?? "", {
        offset: key.offset,
        children: value?.children,
        isBlank: value?.text === "",
      });
    }
    const merged = children.get("<<")?.children;
    return merged ? new Map([...merged, ...children]) : children;
  }

  return next() ?? { offset: 0 };
}
