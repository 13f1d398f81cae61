import { existsSync } from "node:fs";
import * as z from "zod";
import { faultsOf } from "../../control/config/faults.ts";
import { nameSchema } from "../../control/config/names.ts";
import { alone, readSource, refuseFile } from "../files/source.ts";
import { warn } from "../terminal.ts";
import { DEFAULT_NAME, settingsFileOf } from "./names.ts";

const certificateSchema = z.strictObject({
  binding: z.string().regex(/^[A-Z][A-Z0-9_]*$/, "Use A-Z, 0-9 and _, such as CORP_MTLS"),
  certificateId: z.string().min(1),
  tenants: z.array(nameSchema).min(1),
});

const settingsSchema = z.strictObject({
  domain: z
    .string()
    .regex(/^[a-z0-9-]+(?:\.[a-z0-9-]+)+$/, "Use a host name in lower case, such as mcp.example.com")
    .optional(),
  auditDays: z.int().min(1).optional(),
  sessionIdleSeconds: z.int().min(1).optional(),
  analyticsDataset: z
    .string()
    .regex(/^[a-z_]\w*$/i, "Use letters, digits and _, such as postern_calls")
    .optional(),
  clientCertificates: z.array(certificateSchema).default([]),
});

export type Settings = z.output<typeof settingsSchema>;

/** What an operator adds to the wrangler.toml files. It is a file and not flags, as each deploy must repeat it. */
export async function readSettings(file: string | undefined, gateway = DEFAULT_NAME): Promise<Settings> {
  const [own, defaults] = [settingsFileOf(gateway), settingsFileOf(DEFAULT_NAME)];
  if (file === undefined && !existsSync(own)) {
    // That file's domain is the other gateway's.
    if (existsSync(defaults)) warn([`${gateway} has no settings: it reads ${own}, not ${defaults}.`]);
    return settingsSchema.parse({});
  }
  const source = await readSource(file ?? own);
  const { data, error } = settingsSchema.safeParse(source.data);
  if (error) throw refuseFile(alone(source), faultsOf(error));
  return data;
}
