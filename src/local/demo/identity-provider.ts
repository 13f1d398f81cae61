import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { type Authorization, codeFlow, codeFlowMetadata } from "./code-flow.ts";

const PAGE = { title: "Sample company login", purpose: "your identity provider", account: "alice" };
const ALGORITHM = "RS256";

/** Just enough OpenID Connect to sign in to Postern, with the issuer `ORIGIN/PATH`. The subject is the name typed. */
export async function identityProvider(path: string): Promise<Hono> {
  const { publicKey, privateKey } = await generateKeyPair(ALGORITHM);
  const header = { alg: ALGORITHM, kid: randomUUID() };
  const keys = [{ ...(await exportJWK(publicKey)), ...header }];
  const issuerAt = ({ url }: { url: string }): string => new URL(path, url).href;

  async function tokensFor({ account, query }: Authorization, request: Request): Promise<object> {
    const claims = { iss: issuerAt(request), sub: account, aud: query.client_id, nonce: query.nonce };
    const idToken = new SignJWT(claims).setProtectedHeader(header).setIssuedAt().setExpirationTime("10m");
    return { access_token: randomUUID(), id_token: await idToken.sign(privateKey) };
  }

  return new Hono()
    .basePath(path)
    .get("/.well-known/openid-configuration", (c) =>
      c.json({
        ...codeFlowMetadata(issuerAt(c.req)),
        jwks_uri: `${issuerAt(c.req)}/jwks`,
        subject_types_supported: ["public"],
        id_token_signing_alg_values_supported: [ALGORITHM],
      }),
    )
    .get("/jwks", (c) => c.json({ keys }))
    .route("/", codeFlow(PAGE, tokensFor));
}
