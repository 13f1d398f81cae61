import type { VNode } from "preact";
import type { UpstreamStatus } from "../../api/types.ts";
import { Badge, type Tone } from "./notice.tsx";

const TONES = {
  Healthy: "good",
  Down: "bad",
  Withheld: "warn",
  "Calls failing": "warn",
  "Not checked yet": "plain",
} satisfies Record<string, Tone>;

/** An upstream that answers is still not healthy if nothing that it lists is served, or if calls to it fail. */
export function healthOf({ state, withheld, objects, failedCall }: UpstreamStatus): keyof typeof TONES {
  if (state === "down") return "Down";
  if (withheld || (objects.active === 0 && objects.pending + objects.invalid > 0)) return "Withheld";
  if (failedCall) return "Calls failing";
  return state === "up" ? "Healthy" : "Not checked yet";
}

export function Health({ status }: { status: UpstreamStatus }): VNode {
  const health = healthOf(status);
  return <Badge tone={TONES[health]}>{health}</Badge>;
}
