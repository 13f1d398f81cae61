import { PosternError } from "../platform/errors.ts";

/** OAuth's error codes, each with its HTTP status. */
const STATUSES = {
  invalid_request: 400,
  invalid_grant: 400,
  invalid_target: 400,
  invalid_redirect_uri: 400,
  invalid_client_metadata: 400,
  unsupported_grant_type: 400,
  unsupported_response_type: 400,
  access_denied: 403,
  not_found: 404,
  too_large: 413,
  too_many_requests: 429,
  temporarily_unavailable: 503,
} as const;

export type FailureCode = keyof typeof STATUSES;

interface Details {
  /** The cause, for the tenant's admin. It goes to the audit log, never to the visitor. */
  reason?: string;
  retryAfterSeconds?: number;
  /** The visitor's name, if someone else might have succeeded. The page then offers to sign out. */
  signedInAs?: string;
}

/**
 * A request that is refused or has failed. Its message tells the person, or their client, what happened and
 * what to do. Thrown under a page it becomes a page, and under an OAuth endpoint an OAuth error.
 */
export class Failure extends PosternError {
  readonly code: FailureCode;
  readonly status: (typeof STATUSES)[FailureCode];
  readonly details: Details;

  constructor(code: FailureCode, message: string, details: Details = {}) {
    super(message);
    this.code = code;
    this.status = STATUSES[code];
    this.details = details;
  }

  /** The message as an `error_description`, which holds only some of ASCII. */
  get description(): string {
    return this.message.replace(/[^ !#-[\]-~]/g, "?");
  }
}

/** An error loses its class and fields on its way out of a Durable Object, so a `Failure` travels as this. */
export type Result<Value> = { value: Value } | { failure: Pick<Failure, "code" | "message" | "details"> };

export async function toResult<Value>(work: () => Promise<Value>): Promise<Result<Value>> {
  try {
    return { value: await work() };
  } catch (error) {
    if (error instanceof Failure)
      return { failure: { code: error.code, message: error.message, details: error.details } };
    throw error;
  }
}

export function fromResult<Value>(result: Result<Value>): Value {
  if ("value" in result) return result.value;
  const { code, message, details } = result.failure;
  throw new Failure(code, message, details);
}
