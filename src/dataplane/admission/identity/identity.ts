import { decodeJwt } from "jose";
import type { Caller, Issuer } from "../../../contracts/snapshot.ts";
import { PosternError } from "../../../platform/errors.ts";
import type { Endpoint } from "./endpoint.ts";

/** A verified token. Requests that bring the same token share it, so nothing may be modified. */
export interface Identity {
  caller: Caller;
  token: string;
  /** Only tokens that Postern issued have one. After a sign-in it is the pasted token's id, or else the sign-in's. */
  tokenId?: string;
  /** The id of the sign-in that the token came from, if one did. */
  signIn?: string;
  /** Milliseconds since the epoch. */
  expiresAt: number;
  /** When the subject's last block was lifted, if that was not long ago. */
  unblockedAt?: number;
}

/** What the audit log calls a token: Postern's own id for it, or else its issuer's. */
export function tokenIdOf({ tokenId, token }: Identity): string | undefined {
  const id = tokenId ?? decodeJwt(token).jti;
  return typeof id === "string" ? id : undefined;
}

/** What a signature check established, and what must still be asked on each request. */
export interface Verification {
  identity: Identity;
  isFor(endpoint: Endpoint): boolean;
  /** For an external token, the version of its issuer's keys that it was checked against. */
  signedBy?: { issuer: Issuer; keysVersion: string };
}

/** The token is not accepted. The message goes to the caller, so it tells nothing about the tenant. */
export class InvalidToken extends PosternError {
  readonly code = "invalid-token";
  /** Whose token it is, if its signature was good. It is for the audit log. */
  readonly holder: Identity | undefined;

  constructor(message = "The token is not valid for this endpoint", holder?: Identity) {
    super(message);
    this.holder = holder;
  }
}
