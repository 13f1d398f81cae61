import type { JSONWebKeySet } from "jose";
import * as z from "zod";
import type { Issuer } from "../../../contracts/snapshot.ts";
import { fetchSmallJson } from "../../../platform/small-json.ts";

const metadataSchema = z.object({ issuer: z.string(), jwks_uri: z.string() });
const keySetSchema = z.object({ keys: z.array(z.looseObject({})) });

/** Where RFC 8414 and OpenID Connect put an issuer's metadata, the most widely served place first. */
function metadataUrls(issuer: string): string[] {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, "");
  const urls = [
    `${origin}${path}/.well-known/openid-configuration`,
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
  ];
  return [...new Set(urls)];
}

/** Fetches an issuer's public keys. What it throws reads on from "The issuer". */
export async function fetchKeySet(
  issuer: Pick<Issuer, "issuer" | "jwksUrl">,
  local: boolean,
): Promise<JSONWebKeySet> {
  const url = issuer.jwksUrl ?? (await discoverJwksUrl(issuer.issuer, local));
  const { status, json } = await fetchSmallJson({ url, local });
  const keySet = keySetSchema.safeParse(json).data;
  if (status !== 200 || keySet === undefined) throw new Error(`has no key set at ${url} (HTTP ${status})`);
  return keySet;
}

async function discoverJwksUrl(issuer: string, local: boolean): Promise<string> {
  for (const url of metadataUrls(issuer)) {
    const { status, json } = await fetchSmallJson({ url, local });
    const metadata = metadataSchema.safeParse(json).data;
    if (status === 200 && metadata?.issuer === issuer) return metadata.jwks_uri;
  }
  throw new Error("publishes no metadata with a jwks_uri and exactly this issuer");
}
