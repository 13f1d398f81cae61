import { stem } from "porter2";
import { utf8Length } from "../platform/byte-string.ts";
import { wordsOf } from "./terms.ts";
import { STOP_WORDS } from "./vocabulary.ts";

/** Leaves the fixed tools' list under 4 KB. */
const OVERVIEW_BYTES = 1500;
const MOST_TOPICS = 12;
const TOPIC = /^\D{2,24}$/;

/** Most servers have tools that begin so, and they tell none apart. */
const COMMON_VERBS = new Set(["get", "list", "create", "update", "delete", "set", "add", "remove"]);

/** Says what kinds of tools there are, such as `github (40): issue, pull, branch`, in bounded room. */
export function overviewOf(tools: { name: string; upstream: string }[]): string {
  const groups = Array.from(
    Map.groupBy(tools, ({ upstream }) => upstream),
    ([upstream, own]) => ({ upstream, count: own.length, topics: topicsOf(own, upstream) }),
  ).sort((a, b) => b.count - a.count);

  const lines = (topicCount: number): string[] =>
    groups.map(({ upstream, count, topics }) => {
      const shown = topics.slice(0, topicCount).join(", ");
      return `${upstream} (${count})${shown && `: ${shown}`}`;
    });
  for (let topicCount = MOST_TOPICS; topicCount > 0; topicCount--) {
    const text = lines(topicCount).join("\n");
    if (bytesOf(text) <= OVERVIEW_BYTES) return text;
  }

  let room = OVERVIEW_BYTES;
  const shown = lines(0).filter((line) => {
    room -= bytesOf(line);
    return room >= 0;
  });
  const others = groups.length - shown.length;
  return [...shown, ...(others > 0 ? [`and ${others} more`] : [])].join("\n");
}

/** The words that the most names have. */
function topicsOf(tools: { name: string }[], upstream: string): string[] {
  const ownWords = new Set(wordsOf(upstream));
  const words = tools
    .flatMap(({ name }) => wordsOf(name))
    .filter((word) => TOPIC.test(word) && ![ownWords, STOP_WORDS, COMMON_VERBS].some((set) => set.has(word)));
  return [...Map.groupBy(words, stem).values()]
    .sort((a, b) => b.length - a.length)
    .slice(0, MOST_TOPICS)
    .flatMap(([spelling]) => spelling ?? []);
}

/** As JSON, where a line break takes two. */
function bytesOf(text: string): number {
  return utf8Length(JSON.stringify(text));
}
