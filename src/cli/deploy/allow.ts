/** The values of `--allow`. They stand apart from their checks so that `--help` need not load wrangler. */
export const HAZARD_NAMES = [
  "dns",
  "domain",
  "origin",
  "audit",
  "worker",
  "rollout",
  "database",
  "takeover",
] as const;

export type HazardName = (typeof HAZARD_NAMES)[number];
