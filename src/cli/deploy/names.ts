import { InvalidArgumentError } from "commander";

/** The gateway of the wrangler.toml files, and the only one that releases without `--name` could deploy. */
export const DEFAULT_NAME = "postern";

/** With its longest suffix, a name has to fit the 63 characters that Cloudflare allows a Worker or a queue. */
const NAME = /^[a-z](?:[a-z0-9-]{0,38}[a-z0-9])?$/;

/** The edge Worker has the bare name, so the gateway `a-control` would overwrite the control Worker of `a`. */
const WORKER_SUFFIX = /-(?:control|sandbox)$/;

export function parseGatewayName(name: string): string {
  if (!NAME.test(name))
    throw new InvalidArgumentError(
      "Use 1 to 40 of a-z, 0-9 and -, starting with a letter and not ending in -.",
    );
  const suffix = WORKER_SUFFIX.exec(name);
  if (suffix)
    throw new InvalidArgumentError(
      `That is the name of a Worker of the gateway "${name.slice(0, suffix.index)}".`,
    );
  return name;
}

/** A Worker's or queue's name in a wrangler.toml, as the gateway of this name has it. */
export function nameIn(gateway: string, packaged: string): string {
  if (packaged !== DEFAULT_NAME && !packaged.startsWith(`${DEFAULT_NAME}-`))
    throw new Error(`All gateways would share "${packaged}". Start its name with "${DEFAULT_NAME}-".`);
  return gateway + packaged.slice(DEFAULT_NAME.length);
}

/** The folder of its generated keys, within the data folder. */
export function keyFolderOf(gateway: string): string {
  return gateway === DEFAULT_NAME ? "deploy" : `deploy-${gateway}`;
}

export function settingsFileOf(gateway: string): string {
  return `${gateway}.deploy.yaml`;
}
