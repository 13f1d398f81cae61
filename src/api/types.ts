// Generated from the management API's OpenAPI document by `npm run schema`. Do not edit.

export type AnySchema =
  | Admin
  | Problem
  | ListedTenant
  | TenantStatus
  | AuditExportStatus
  | DeletedTenant
  | TenantDocument
  | Upstream
  | Server
  | Edited
  | Difference
  | ShownUpstream
  | UpstreamStatus
  | Dependent
  | CatalogObject
  | Polled
  | Written
  | Connector
  | ConnectLink
  | UpstreamAccount
  | Disconnected
  | ShownServer
  | Explanation
  | Caller
  | Secret
  | IssuedToken
  | NewToken
  | Token
  | Rotated
  | Rotation
  | Person
  | Approval
  | Login
  | Revision
  | RevisionDiff
  | AuditEntry
  | Usage;
export type AuditEntry =
  | {
      kind: "change";
      id: string;
      at: string;
      /**
       * `operator`, or `sub:SUBJECT` for an admin token.
       */
      actor: string;
      tokenId?: string;
      action: string;
      target?: string;
    }
  | {
      kind: "call";
      id: string;
      at: string;
      requestId: string;
      server: string;
      revision: number;
      subject: string;
      /**
       * The id of Postern's token or sign-in, or an issuer's `jti`.
       */
      tokenId?: string;
      teams?: string[];
      /**
       * The name that the client gives itself, or else its User-Agent.
       */
      client?: string;
      ip?: string;
      traceId?: string;
      method: string;
      upstream?: string;
      name: string;
      outcome:
        | "ok"
        | "input-required"
        | "task"
        | "held"
        | "error"
        | "failed"
        | "invalid"
        | "unknown"
        | "denied"
        | "limited"
        | "cancelled";
      durationMs: number;
      policies: {
        index: number;
        use: string;
        effect: "denied" | "modified" | "failed" | "held" | "approved";
        enforced: boolean;
        reason?: string;
      }[];
      arguments?: unknown;
      truncated: boolean;
    }
  | {
      kind: "sign-in";
      /**
       * The page of a failure shows it to the person.
       */
      id: string;
      at: string;
      step: "authorize" | "token" | "refresh" | "revoke" | "connect" | "disconnect";
      outcome: "ok" | "failed";
      /**
       * Left out if it failed before the person was known.
       */
      subject?: string;
      /**
       * The name that the client gives itself.
       */
      client?: string;
      server?: string;
      ip?: string;
      /**
       * The cause of a failure.
       */
      reason?: string;
    }
  | {
      kind: "refusal";
      id: string;
      at: string;
      endpoint: "mcp" | "api" | "connector";
      status: 401;
      /**
       * Whether the token's signature was good. Only then is the subject known.
       */
      verified: boolean;
      reason: string;
      /**
       * Left out if there is no such server.
       */
      server?: string;
      /**
       * The API's method and route.
       */
      route?: string;
      subject?: string;
      tokenId?: string;
      /**
       * The User-Agent.
       */
      client?: string;
      ip?: string;
      /**
       * Set if the entry stands for this many refusals that were left out.
       */
      omitted?: number;
    };

export interface Admin {
  /**
   * As the audit log names it: `operator`, or `sub:SUBJECT`.
   */
  actor: string;
  access: "read" | "write";
  /**
   * The only tenant that it reaches. The operator has none.
   */
  tenant?: string;
  expiresAt?: string;
  /**
   * True for a token that a person got by signing in.
   */
  signedIn?: boolean;
}
/**
 * An RFC 9457 problem document.
 */
export interface Problem {
  type: "about:blank";
  title: string;
  status: number;
  detail: string;
  errors?: {
    /**
     * Such as `servers.math.grants[0].to`.
     */
    field: string;
    path: (string | number)[];
    message: string;
  }[];
}
export interface ListedTenant {
  name: string;
  version: number;
  /**
   * The latest revision; 0 before the first.
   */
  revision: number;
  /**
   * Whether a change is waiting to be published.
   */
  publishing: boolean;
  /**
   * Whether it is being deleted.
   */
  deleting: boolean;
  createdAt: string;
}
export interface TenantStatus {
  name: string;
  version: number;
  /**
   * The latest revision; 0 before the first.
   */
  revision: number;
  /**
   * Whether a change is waiting to be published.
   */
  publishing: boolean;
  /**
   * Whether it is being deleted.
   */
  deleting: boolean;
  createdAt: string;
  /**
   * Those of the latest publication.
   */
  warnings: string[];
  auditExport?: AuditExportStatus;
}
/**
 * How far `export.audit` is behind.
 */
export interface AuditExportStatus {
  /**
   * How many records the collector has yet to take.
   */
  waiting: number;
  /**
   * How long the oldest of them has waited.
   */
  lagSeconds: number;
  /**
   * When the collector last took a batch.
   */
  deliveredAt: string | null;
  /**
   * Why the last attempt failed, if it did.
   */
  error: string | null;
  retryAt: string | null;
}
export interface DeletedTenant {
  /**
   * Whether everything is erased, and the name is free.
   */
  finished: boolean;
  warnings: string[];
}
/**
 * Postern tenant
 */
export interface TenantDocument {
  /**
   * The longest that the edge serves a revision without hearing from the Publisher.
   */
  leaseSeconds?: number;
  /**
   * The identity providers whose tokens are accepted.
   */
  issuers?: {
    [k: string]: {
      /**
       * The `iss` of its tokens, exactly.
       */
      issuer: string;
      /**
       * Where its keys are. Left out, they are discovered.
       */
      jwksUrl?: string;
      /**
       * Audiences to accept besides the endpoint's own URL.
       */
      audiences?: string[];
      /**
       * The claims that say who the caller is.
       */
      claims?: {
        subject?: string;
        teams?: string;
        roles?: string;
        /**
         * The claim to read in place of aud.
         */
        audience?: string;
      };
      /**
       * Claims that bind a shared issuer to this tenant. Needed with audiences, if only as {}.
       */
      require?: {
        [k: string]: string | number | boolean;
      };
      /**
       * Put before subjects, teams and roles. With two issuers, each needs its own.
       */
      prefix?: string;
      /**
       * Put before each of a token's scopes. Entra is asked for full scope URIs but writes only their last part.
       */
      scopePrefix?: string;
      /**
       * For each broader scope, the narrower ones that a token with it also has.
       */
      impliedScopes?: {
        [k: string]: string[];
      };
    };
  };
  /**
   * Makes the tenant an OAuth authorization server, so that a client needs only a server's URL.
   */
  signIn?: {
    /**
     * The entry of issuers where people sign in. Left out, they paste a Postern token.
     */
    issuer?: string;
    /**
     * Postern's client id at that issuer.
     */
    clientId?: string;
    /**
     * The name of the secret that holds its client secret.
     */
    secret?: string;
    /**
     * The scopes that Postern asks the issuer for.
     */
    issuerScopes?: string[];
    /**
     * More parameters for the issuer's authorization endpoint, such as prompt.
     */
    issuerParameters?: {
      [k: string]: string;
    };
    /**
     * How long an access token lasts.
     */
    accessSeconds?: number;
    /**
     * How long until a person signs in again.
     */
    days?: number;
    /**
     * For each scope, the principals who may have it.
     */
    scopes?: {
      [k: string]: string[];
    };
    /**
     * The redirect URIs that a client may sign in with. * is the only wildcard.
     */
    redirectUris?: string[];
  };
  /**
   * For each team, the principals who join it, whatever their token came from.
   */
  teams?: {
    [k: string]: string[];
  };
  /**
   * Who may sign in to the console and postern login, through the issuer of signIn.
   */
  admins?: {
    /**
     * @minItems 1
     */
    to: string[];
    access: "read" | "write";
  }[];
  /**
   * The MCP servers behind the gateway.
   */
  upstreams?: {
    [k: string]: Upstream;
  };
  /**
   * The virtual servers that clients connect to.
   */
  servers?: {
    [k: string]: Server;
  };
  /**
   * Where to send what the gateway sees.
   */
  export?: {
    /**
     * An OpenTelemetry collector's OTLP/HTTP endpoint, which usually ends in /v1/traces.
     */
    traces?: {
      /**
       * The URL to post to.
       */
      url: string;
      /**
       * Sent with every request. Each value is text, or { secret: NAME }.
       */
      headers?: {
        [k: string]:
          | string
          | {
              secret: string;
            };
      };
      /**
       * The share of traces to send, from 0 to 1.
       */
      sample?: number;
    };
    /**
     * A collector that takes the audit log, as a JSON record a line.
     */
    audit?: {
      /**
       * The URL to post to.
       */
      url: string;
      /**
       * Sent with every request. Each value is text, or { secret: NAME }.
       */
      headers?: {
        [k: string]:
          | string
          | {
              secret: string;
            };
      };
    };
  };
}
export interface Upstream {
  /**
   * The upstream's Streamable HTTP endpoint, or with openapi the API's base.
   */
  url?: string;
  /**
   * Makes it a REST API: the URL of its OpenAPI document, or a path below its own URL.
   */
  openapi?: string;
  /**
   * In place of url, the connector through which it is reached.
   */
  connector?: string;
  /**
   * An entry of that connector's file. Left out, the upstream's name.
   */
  server?: string;
  /**
   * The MCP version to speak.
   */
  protocol?: "auto" | "2026-07-28" | "2025-11-25" | "2025-06-18" | "2025-03-26";
  /**
   * check (the default) validates a tool's arguments; repair first mends them; pass does neither.
   */
  arguments?: "check" | "repair" | "pass";
  /**
   * How long one call may take.
   */
  timeoutSeconds?: number;
  /**
   * How often to read its catalog.
   */
  pollSeconds?: number;
  /**
   * With review, a new or changed definition is withheld until an admin approves it.
   */
  changes?: "accept" | "review";
  /**
   * The version that the upstream must report. * is a wildcard.
   */
  version?: string;
  /**
   * An mTLS binding that the operator has given this tenant.
   */
  clientCertificate?: string;
  /**
   * Also listen for its change notifications, and poll at once when one comes.
   */
  watch?: boolean;
  /**
   * How Postern proves itself to the upstream.
   */
  auth?:
    | {
        type: "bearer";
        secret: string;
      }
    | {
        type: "header";
        name: string;
        secret: string;
      }
    | {
        tokenUrl: string;
        clientId: string;
        secret: string;
        scopes?: string[];
        audience?: string;
        /**
         * A resource indicator (RFC 8707), usually the upstream's URL.
         */
        resource?: string;
        clientAuthentication?: "basic" | "post";
        type: "client-credentials";
      }
    | {
        tokenUrl: string;
        clientId: string;
        secret: string;
        scopes?: string[];
        audience?: string;
        /**
         * A resource indicator (RFC 8707), usually the upstream's URL.
         */
        resource?: string;
        clientAuthentication?: "basic" | "post";
        type: "token-exchange";
        /**
         * What to trade: the caller's own token, as by default, or an identity JWT from Postern.
         */
        subjectToken?: "caller" | "identity";
        /**
         * What polls use in place of the client credentials grant.
         */
        polls?: "account" | "anonymous";
      }
    | {
        type: "identity";
      }
    | {
        type: "oauth";
        /**
         * Whether each caller connects their own account, or an admin connects one for all.
         */
        per?: "person" | "tenant";
        /**
         * Only for a server that lets no client register itself.
         */
        clientId?: string;
        /**
         * That client's secret, if it has one.
         */
        secret?: string;
        /**
         * Left out, those that the upstream asks for.
         */
        scopes?: string[];
        /**
         * The authorization server, for an upstream that does not name one.
         */
        issuer?: string;
        /**
         * The resource indicator (RFC 8707), in place of the upstream's own.
         */
        resource?: string;
      }
    | {
        type: "personal-key";
        /**
         * The header that carries the key. Left out, it is a bearer token.
         */
        name?: string;
        /**
         * For a REST API, the path below its url at which a key is tried with GET.
         */
        check?: string;
        /**
         * Tells people where to get a key.
         */
        help?: string;
        /**
         * A key for polls, which no call uses.
         */
        secret?: string;
      };
  /**
   * Sent with every request. Each value is text, or { secret: NAME }.
   */
  headers?: {
    [k: string]:
      | string
      | {
          secret: string;
        };
  };
  /**
   * Caller headers to pass on.
   */
  forwardHeaders?: string[];
}
export interface Server {
  /**
   * The name that clients show.
   */
  title?: string;
  /**
   * Tells a model how to use this server.
   */
  instructions?: string;
  /**
   * The browser origins that may call it.
   */
  allowedOrigins?: string[];
  /**
   * Objects in one page of a list.
   */
  pageSize?: number;
  /**
   * stateful keeps a session for each client, for older servers and clients that need one.
   */
  mode?: "stateless" | "stateful";
  /**
   * In place of every tool, search lists tools to find and call them, and code to find and script them.
   */
  toolMode?: "list" | "search" | "code";
  /**
   * The tools that are listed in search and code mode too, as UPSTREAM/name.
   */
  pinned?: string[];
  /**
   * Narrows tool names to [A-Za-z0-9_-]{1,64}, which model providers require.
   */
  portableNames?: boolean;
  /**
   * The scopes that a token needs to discover, to list and to call.
   */
  requiredScopes?: {
    discover?: string[];
    list?: string[];
    call?: string[];
  };
  /**
   * What it takes from each upstream. all is everything, now and later.
   */
  expose?: {
    [k: string]:
      | "all"
      | {
          /**
           * The upstream's own names. * is the only wildcard.
           */
          tools?: string[];
          /**
           * URIs and URI templates. * is the only wildcard.
           */
          resources?: string[];
          /**
           * The upstream's own names. * is the only wildcard.
           */
          prompts?: string[];
          /**
           * Put before tool and prompt names.
           */
          prefix?: string;
          /**
           * Changes to what clients see, by the upstream's own name.
           */
          overrides?: {
            [k: string]: {
              name?: string;
              description?: string;
              /**
               * Set over the tool's own.
               */
              annotations?: {
                title?: string;
                readOnlyHint?: boolean;
                destructiveHint?: boolean;
                idempotentHint?: boolean;
                openWorldHint?: boolean;
              };
              /**
               * Changes to a tool's arguments, by name.
               */
              arguments?: {
                [k: string]: {
                  /**
                   * Always sent, and not listed. A caller cannot change it.
                   */
                  value?: {
                    [k: string]: unknown;
                  };
                  /**
                   * Sent when the caller gives none, so it is no longer required.
                   */
                  default?: {
                    [k: string]: unknown;
                  };
                  description?: string;
                };
              };
            };
          };
        };
  };
  /**
   * Who may use what. A caller sees the union.
   */
  grants?: {
    /**
     * sub:NAME, team:NAME, role:NAME, or any for every authenticated caller.
     *
     * @minItems 1
     */
    to: string[];
    /**
     * The grant applies only if the token has all of these.
     */
    scopes?: string[];
    access:
      | "all"
      | {
          /**
           * UPSTREAM/name, with the upstream's own name or URI. * is the only wildcard.
           */
          tools?: string[];
          /**
           * UPSTREAM/name, with the upstream's own name or URI. * is the only wildcard.
           */
          resources?: string[];
          /**
           * UPSTREAM/name, with the upstream's own name or URI. * is the only wildcard.
           */
          prompts?: string[];
        };
  }[];
  /**
   * Run in order around every targeted call.
   */
  policies?: (
    | {
        use: "deny";
        /**
         * UPSTREAM/name patterns over tools, prompts and resource URIs. Left out, every call.
         *
         * @minItems 1
         */
        on?: string[];
        mode?: "enforce" | "observe";
        onError?: "fail" | "ignore";
        when?: string | number | boolean;
        message?: string;
      }
    | {
        use: "set-arguments";
        /**
         * UPSTREAM/name patterns over tools, prompts and resource URIs. Left out, every call.
         *
         * @minItems 1
         */
        on?: string[];
        mode?: "enforce" | "observe";
        onError?: "fail" | "ignore";
        values: {
          [k: string]: string | number | boolean;
        };
      }
    | {
        use: "redact";
        /**
         * UPSTREAM/name patterns over tools, prompts and resource URIs. Left out, every call.
         *
         * @minItems 1
         */
        on?: string[];
        mode?: "enforce" | "observe";
        onError?: "fail" | "ignore";
        /**
         * Left out: all of them, or none if there are patterns.
         */
        detect?: ("email" | "credit-card" | "us-ssn" | "secrets")[];
        patterns?: string[];
        /**
         * @minItems 1
         */
        in?: ("arguments" | "result")[];
      }
    | {
        use: "rate-limit";
        /**
         * UPSTREAM/name patterns over tools, prompts and resource URIs. Left out, every call.
         *
         * @minItems 1
         */
        on?: string[];
        mode?: "enforce" | "observe";
        onError?: "fail" | "ignore";
        calls: number;
        seconds: number;
        per?: "subject" | "server";
      }
    | {
        use: "webhook";
        /**
         * UPSTREAM/name patterns over tools, prompts and resource URIs. Left out, every call.
         *
         * @minItems 1
         */
        on?: string[];
        mode?: "enforce" | "observe";
        onError?: "fail" | "ignore";
        url: string;
        secret: string;
        /**
         * @minItems 1
         */
        phases?: ("pre" | "post")[];
        timeoutSeconds?: number;
      }
    | {
        use: "approve";
        /**
         * UPSTREAM/name patterns over tools, prompts and resource URIs. Left out, every call.
         *
         * @minItems 1
         */
        on?: string[];
        mode?: "enforce" | "observe";
        onError?: "fail" | "ignore";
        when?: string | number | boolean;
        /**
         * Who may decide, besides write admins. Never the caller, unless this has `caller`.
         *
         * @minItems 1
         * @maxItems 100
         */
        by?: string[];
        /**
         * How long there is to decide and then repeat the call.
         */
        expiresSeconds?: number;
        /**
         * Where to post a signed message for each new request.
         */
        notify?: {
          url: string;
          secret: string;
        };
      }
    | {
        use: "audit";
        /**
         * UPSTREAM/name patterns over tools, prompts and resource URIs. Left out, every call.
         *
         * @minItems 1
         */
        on?: string[];
        mode?: "enforce" | "observe";
        onError?: "fail" | "ignore";
        arguments?: boolean;
      }
  )[];
}
export interface Edited {
  /**
   * Counts changes to the document, and is its ETag.
   */
  version: number;
  warnings: string[];
  /**
   * With ?wait=true, the revision that serves the change.
   */
  revision?: number;
  /**
   * False if the document was the same already.
   */
  changed: boolean;
  /**
   * With ?dryRun=true, what the write would change.
   */
  diff?: Difference[];
}
export interface Difference {
  /**
   * What kind of thing changed, such as access, object or upstream.
   */
  type: string;
  server?: string;
  /**
   * Such as "team:support loses calc/sum".
   */
  text: string;
}
/**
 * The fields of Upstream as they were written, and these.
 */
export interface ShownUpstream {
  name: string;
  url?: string;
  connector?: string;
  server?: string;
  status: UpstreamStatus;
  [k: string]: unknown;
}
export interface UpstreamStatus {
  state: "up" | "down" | "unknown";
  /**
   * The MCP version in use, or the like of `OpenAPI 3.1`, once a poll has succeeded.
   */
  protocol: string | null;
  /**
   * The version that the upstream reports.
   */
  version: string | null;
  checkedAt: string | null;
  nextPollAt: string;
  /**
   * Why it is down or withheld.
   */
  error: string | null;
  /**
   * The last call to fail through the upstream's fault, for five minutes or until one succeeds.
   */
  failedCall?: {
    at: string;
    error: string;
  };
  /**
   * Whether it is down until an account is connected, through POST /connect.
   */
  needsAccount: boolean;
  /**
   * Whether it has no auth but asks for OAuth, and so is treated as type: oauth.
   */
  impliedAuth: boolean;
  /**
   * Whether it fails its version pin, so that nothing of it is served.
   */
  withheld: boolean;
  objects: {
    active: number;
    pending: number;
    invalid: number;
  };
}
/**
 * A place in the document that ?cascade=true removes.
 */
export interface Dependent {
  /**
   * Such as `servers.math.grants[0].to`.
   */
  field: string;
  path: (string | number)[];
  message: string;
}
export interface CatalogObject {
  kind: "tool" | "resource" | "template" | "prompt";
  /**
   * A name, a URI or a URI template.
   */
  name: string;
  hash: string;
  state: "active" | "pending" | "invalid";
  definition?: unknown;
  /**
   * Why it is invalid.
   */
  reason?: string;
  /**
   * If it is pending, the definition that was last approved.
   */
  previous?: {
    [k: string]: unknown;
  };
  /**
   * The fields in which it differs from `previous`.
   */
  diff?: {
    path: string[];
    before?: unknown;
    after?: unknown;
  }[];
}
export interface Polled {
  /**
   * Counts changes to the document, and is its ETag.
   */
  version: number;
  warnings: string[];
  /**
   * With ?wait=true, the revision that serves the change.
   */
  revision?: number;
  status: UpstreamStatus;
}
export interface Written {
  /**
   * Counts changes to the document, and is its ETag.
   */
  version: number;
  warnings: string[];
  /**
   * With ?wait=true, the revision that serves the change.
   */
  revision?: number;
}
export interface Connector {
  name: string;
  online: boolean;
  /**
   * Each `postern connect` that is connected under this name.
   */
  copies: {
    host: string;
    version: string;
    connectedAt: string;
  }[];
  /**
   * What its copies offer. Empty while it is offline.
   */
  entries: {
    name: string;
    /**
     * Left out if the connector cannot serve it.
     */
    kind?: "stdio" | "http" | "sse";
    /**
     * Whether one process serves every subject.
     */
    shared?: boolean;
    /**
     * Why the connector cannot serve it.
     */
    problem?: string;
    /**
     * Those that use it.
     */
    upstreams: string[];
  }[];
}
export interface ConnectLink {
  /**
   * Works once and needs no sign-in, so treat it as a secret.
   */
  url: string;
  expiresAt: string;
  /**
   * What the account is for. One for calls serves polls too.
   */
  serves: "polls" | "calls";
}
export interface UpstreamAccount {
  /**
   * False too if it was connected under settings that have since changed.
   */
  connected: boolean;
  connectedAt: string | null;
  scopes: string[];
  /**
   * What to register at the authorization server, if auth has a clientId.
   */
  redirectUri: string;
}
export interface Disconnected {
  /**
   * Whether the authorization server confirmed that it revoked the tokens.
   */
  revoked: boolean;
}
/**
 * The fields of Server as they were written, and these.
 */
export interface ShownServer {
  name: string;
  /**
   * The URL to give to MCP clients.
   */
  endpoint: string;
  /**
   * From the latest publication: collisions and what is held back.
   */
  warnings: string[];
  [k: string]: unknown;
}
export interface Explanation {
  /**
   * Whether any grant applies. If none does, the endpoint answers 403.
   */
  authorized: boolean;
  /**
   * The subject is blocked, so the endpoint answers 401.
   */
  blocked?: true;
  missingScopes: {
    discover: string[];
    list: string[];
    call: string[];
  };
  /**
   * The grants that name the caller.
   */
  grants: {
    index: number;
    principals: string[];
    applies: boolean;
    missingScopes: string[];
  }[];
  /**
   * Roughly what the caller's `tools/list` costs a model, at four bytes a token.
   */
  toolList: {
    tools: number;
    tokens: number;
    /**
     * With `toolMode: list`.
     */
    tokensOfAll: number;
  };
  items: {
    kind: "tool" | "resource" | "template" | "prompt";
    upstream: string;
    original: string;
    name: string;
    visible: boolean;
    /**
     * The place in the server's settings that decides, such as `grants[1]`.
     */
    rule: string;
    reason: string;
  }[];
}
export interface Caller {
  subject: string;
  teams?: string[];
  roles?: string[];
  scopes?: string[];
}
export interface Secret {
  name: string;
  updatedAt: string;
  /**
   * Whether the document names it.
   */
  inUse: boolean;
}
export interface IssuedToken {
  /**
   * Counts changes to the document, and is its ETag.
   */
  version: number;
  warnings: string[];
  /**
   * With ?wait=true, the revision that serves the change.
   */
  revision?: number;
  id: string;
  /**
   * Shown only this once.
   */
  token: string;
  expiresAt: string;
}
export interface NewToken {
  subject: string;
  teams?: string[];
  roles?: string[];
  scopes?: string[];
  /**
   * Tells a subject's tokens apart in the list. It is not part of the token.
   */
  label?: string;
  /**
   * The only servers that accept it.
   *
   * @minItems 1
   */
  servers?: string[];
  expiresInSeconds?: number;
  /**
   * Makes it a token for this API, and not for MCP.
   */
  admin?: "read" | "write";
  /**
   * Makes it a token for the connector named by `subject`, and nothing else.
   */
  connector?: boolean;
}
export interface Token {
  id: string;
  label?: string;
  subject: string;
  teams: string[];
  roles: string[];
  scopes: string[];
  servers?: string[];
  admin?: "read" | "write";
  connector?: boolean;
  createdBy: string;
  createdAt: string;
  expiresAt: string;
  revokedAt?: string;
}
export interface Rotated {
  /**
   * Counts changes to the document, and is its ETag.
   */
  version: number;
  warnings: string[];
  /**
   * With ?wait=true, the revision that serves the change.
   */
  revision?: number;
  /**
   * How many earlier sets of keys are still accepted.
   */
  previousKeys: number;
}
export interface Rotation {
  /**
   * Also end all that earlier keys signed, the calling token included.
   */
  revoke?: boolean;
}
export interface Person {
  subject: string;
  /**
   * What the provider calls them, such as their email address.
   */
  name?: string;
  /**
   * As of their last sign-in or refresh, with those that the document gives them.
   */
  teams: string[];
  roles: string[];
  /**
   * When they last signed in, or their teams changed.
   */
  seenAt?: string;
  clients: {
    /**
     * Of the sign-in.
     */
    id: string;
    /**
     * The name that the client gives itself.
     */
    name: string;
    redirectUri?: string;
    /**
     * Left out if it may reach all.
     */
    servers?: string[];
    signedInAt: string;
    expiresAt: string;
  }[];
  accounts: {
    upstream: string;
  }[];
  blocked: boolean;
}
export interface Approval {
  id: string;
  state: "pending" | "approved" | "denied" | "used" | "expired";
  /**
   * Its page in the portal.
   */
  url: string;
  subject: string;
  /**
   * The name that the client gives itself.
   */
  client?: string;
  server: string;
  method: string;
  upstream: string;
  /**
   * The upstream's own name or URI.
   */
  name: string;
  /**
   * As the upstream will get them.
   */
  arguments?: {
    [k: string]: unknown;
  };
  /**
   * The same for people: indented, with invisible characters spelled out.
   */
  argumentsText: string;
  by: string[];
  createdAt: string;
  expiresAt: string;
  /**
   * `operator` or `sub:SUBJECT`.
   */
  decidedBy?: string;
  decidedAt?: string;
  message?: string;
}
export interface Login {
  token: string;
  subject: string;
  access: "read" | "write";
  expiresAt: string;
}
export interface Revision {
  revision: number;
  /**
   * The version of the document that it serves.
   */
  version: number;
  createdAt: string;
  /**
   * The changes that it published, up to the last 100.
   */
  causes: {
    source: "admin" | "upstream";
    actor: string;
    action: string;
    target: string | null;
    at: string;
  }[];
}
export interface RevisionDiff {
  revision: number;
  diff: Difference[];
}
export interface Usage {
  coverage: string;
  since: string;
  until: string;
  interval: "minute" | "hour" | "day";
  total: {
    calls: number;
    /**
     * Outcomes `error`, `failed` and `invalid`.
     */
    errors: number;
    /**
     * Outcomes `denied`, `limited` and `unknown`.
     */
    denied: number;
    /**
     * Of the calls that an upstream answered or failed; null if there were none.
     */
    latencyMs: {
      p50: number;
      p95: number;
      p99: number;
    } | null;
  };
  series: {
    calls: number;
    /**
     * Outcomes `error`, `failed` and `invalid`.
     */
    errors: number;
    /**
     * Outcomes `denied`, `limited` and `unknown`.
     */
    denied: number;
    /**
     * Of the calls that an upstream answered or failed; null if there were none.
     */
    latencyMs: {
      p50: number;
      p95: number;
      p99: number;
    } | null;
    at: string;
  }[];
  servers: {
    calls: number;
    /**
     * Outcomes `error`, `failed` and `invalid`.
     */
    errors: number;
    /**
     * Outcomes `denied`, `limited` and `unknown`.
     */
    denied: number;
    /**
     * Of the calls that an upstream answered or failed; null if there were none.
     */
    latencyMs: {
      p50: number;
      p95: number;
      p99: number;
    } | null;
    server: string;
  }[];
  tools: {
    calls: number;
    /**
     * Outcomes `error`, `failed` and `invalid`.
     */
    errors: number;
    /**
     * Outcomes `denied`, `limited` and `unknown`.
     */
    denied: number;
    /**
     * Of the calls that an upstream answered or failed; null if there were none.
     */
    latencyMs: {
      p50: number;
      p95: number;
      p99: number;
    } | null;
    method: string;
    upstream: string;
    name: string;
  }[];
  subjects: {
    calls: number;
    /**
     * Outcomes `error`, `failed` and `invalid`.
     */
    errors: number;
    /**
     * Outcomes `denied`, `limited` and `unknown`.
     */
    denied: number;
    /**
     * Of the calls that an upstream answered or failed; null if there were none.
     */
    latencyMs: {
      p50: number;
      p95: number;
      p99: number;
    } | null;
    subject: string;
  }[];
}
