import { DEFAULT_AUDIT_DAYS } from "../../platform/limits.ts";
import { Failure } from "../failure.ts";
import type { HazardName } from "./allow.ts";
import { type Configs, ROLES } from "./configs.ts";
import { DEFAULT_NAME } from "./names.ts";
import { isSameOwner } from "./owner.ts";
import type { Survey } from "./survey.ts";

/** Says what the deploy would destroy, or nothing if it would not. */
type Check = (configs: Configs, found: Survey) => string | undefined;

/** The harm that a deploy can do. Wrangler asks about some of it on a terminal, and otherwise assumes a yes. */
const CHECKS: Record<HazardName, Check> = {
  dns: ({ domain }, { hasDnsConflict }) =>
    hasDnsConflict ? `It would replace the DNS record of ${domain}.` : undefined,

  domain: ({ domain, edge }, { domainHolder }) =>
    domainHolder && domainHolder !== edge.name
      ? `It would take ${domain} from the Worker ${domainHolder}.`
      : undefined,

  origin({ domain }, { attached, isOnWorkersDev, workersDevOrigin }): string | undefined {
    const moves = domain ? !attached.includes(domain) : !isOnWorkersDev;
    if (attached.length === 0 || !moves) return undefined;
    const to = domain ?? `${workersDevOrigin}, as the settings name no domain`;
    return `It would move the gateway from ${attached.join(" and ")} to ${to}.`;
  },

  audit({ control }, { workers }): string | undefined {
    const days = Number(workers.control?.bindings.find(({ name }) => name === "POSTERN_AUDIT_DAYS")?.text);
    if (control.vars?.POSTERN_AUDIT_DAYS !== undefined || !(days > DEFAULT_AUDIT_DAYS)) return undefined;
    return `It would delete audited calls older than ${DEFAULT_AUDIT_DAYS} days: they are kept for ${days} now, and the settings have no auditDays.`;
  },

  // A deploy uploads the keyring together with the code, so a Worker without one is someone else's.
  // The sandbox has none. It goes up after the control Worker, and never with a binding.
  worker(configs, { workers, foreignStores }): string | undefined {
    const foreign = ROLES.filter((role) => workers[role]?.secretNames.has("POSTERN_KEYRING") === false);
    const { control, sandbox } = workers;
    const isTaken = sandbox && (!control || sandbox.bindings.length > 0);
    const names = [...foreign, ...(isTaken ? (["sandbox"] as const) : [])]
      .map((role) => configs[role].name)
      .concat(foreignStores)
      .join(" and ");
    return names ? `It would overwrite ${names}, which Postern did not deploy.` : undefined;
  },

  rollout(configs, { workers }): string | undefined {
    const split = [...ROLES, "sandbox" as const].filter((role) => workers[role]?.isSplit);
    const names = split.map((role) => configs[role].name).join(" and ");
    return names ? `It would end the gradual deployment of ${names}.` : undefined;
  },

  database: ({ control }, { workers, isMigrated }) =>
    workers.control?.secretNames.has("DATABASE_URL") && !isMigrated
      ? `It would leave the database of ${control.name} unmigrated: the Worker keeps its own DATABASE_URL, and Postern has never used the one given here.`
      : undefined,

  takeover(_configs, { gateway, owner, isMigrated }): string | undefined {
    const harm = (other: string): string =>
      `It would take over the database of the gateway ${other}. Each gateway needs a DATABASE_URL of its own.`;
    // A release that recorded no owner had only the default name.
    if (!owner)
      return isMigrated && gateway.name !== DEFAULT_NAME
        ? harm(`${DEFAULT_NAME}, or of \`postern dev\` or \`migrate\``)
        : undefined;
    if (isSameOwner(owner, gateway)) return undefined;
    return harm(
      owner.accountId === gateway.accountId ? owner.name : `${owner.name} in the account ${owner.accountId}`,
    );
  },
};

/** Throws if the deploy would do harm that the operator has not allowed, and names all of it. */
export function refuseHazards(configs: Configs, found: Survey, allowed: HazardName[]): void {
  const hazards = Object.entries(CHECKS)
    .map(([name, check]) => ({ name: name as HazardName, harm: check(configs, found) }))
    .filter(({ name, harm }) => harm && !allowed.includes(name));
  if (hazards.length === 0) return;
  const harms = hazards.map(({ harm }) => harm).join(" ");
  const names = hazards.map(({ name }) => name).join(" ");
  throw new Failure(`The deploy changed nothing. ${harms} If you mean that, add \`--allow ${names}\`.`);
}

/** The kinds of binding that come from the settings or the dashboard, and not from Postern's own files. */
const OPERATOR_BINDINGS = ["plain_text", "json", "mtls_certificate", "analytics_engine"];

/** A deploy replaces all of a Worker's bindings but its secrets. These can be set again, so they only warn. */
export function droppedBindingWarnings(configs: Configs, { workers }: Survey): string[] {
  return ROLES.flatMap((role) => {
    const { name, vars = {}, mtls_certificates = [], analytics_engine_datasets = [] } = configs[role];
    const bound = [...mtls_certificates, ...analytics_engine_datasets].map(({ binding }) => binding);
    const kept = [...Object.keys(vars), ...bound];
    const dropped = (workers[role]?.bindings ?? [])
      .filter((binding) => OPERATOR_BINDINGS.includes(binding.type) && !kept.includes(binding.name))
      .map((binding) => binding.name);
    return dropped.length > 0 ? [`${name} lost ${dropped.join(", ")}, which the settings do not give.`] : [];
  });
}
