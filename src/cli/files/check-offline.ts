import { checkDocument, type Surroundings, secretReferences } from "../../control/config/check.ts";
import { checkSize, type TenantDocument } from "../../control/config/document.ts";
import { fault } from "../../control/config/faults.ts";
import { DocumentError } from "../../syntax/document.ts";
import type { FileFault } from "../failure.ts";
import { locate, type Merged, refuseFile } from "./source.ts";

export interface Validated {
  upstreams: string[];
  servers: string[];
  /** The secrets that the tenant must have. */
  secrets: string[];
  /** What a local gateway accepts and a deployed one refuses. */
  localOnly: FileFault[];
}

/** Only a gateway knows its secrets and client certificates. */
const TRUSTING: Omit<Surroundings, "local"> = { hasSecret: () => true, certificateProblem: () => undefined };

/** Runs the gateway's own checks on a file. */
export function checkOffline(source: Merged, local: boolean): Validated {
  const { config, faults } = checkDocument(source.data, { ...TRUSTING, local });
  if (faults) throw refuseFile(source, faults);
  try {
    checkSize(source.data as TenantDocument);
  } catch (error) {
    throw error instanceof DocumentError ? refuseFile(source, [fault([], error.message)]) : error;
  }

  const deployed = local ? checkDocument(source.data, { ...TRUSTING, local: false }).faults : undefined;
  return {
    upstreams: Object.keys(config.upstreams),
    servers: Object.keys(config.servers),
    secrets: [...new Set(secretReferences(config).map(([, name]) => name))],
    localOnly: locate(source, deployed ?? []),
  };
}
