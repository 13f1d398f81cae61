import type { JWTClaimVerificationOptions } from "jose";

/** How a verifier treats a token's dates. Left out, the token must be in date. */
export type Dating = Pick<JWTClaimVerificationOptions, "clockTolerance">;

/** For finding out whose an expired token is. Whoever passes it must refuse such a token by other means. */
export const EVEN_IF_EXPIRED: Dating = { clockTolerance: Number.MAX_SAFE_INTEGER };
