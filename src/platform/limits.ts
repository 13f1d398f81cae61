export const MiB = 1024 * 1024;

/** The limits that Postern states to its users. Past one, the answer is a refusal that names it. */
export const LIMITS = {
  requestBytes: 4 * MiB,
  requestDepth: 128,
  requestBodySeconds: 30,
  /** How long a client may leave what is sent to it unread. */
  readerSeconds: 30,
  upstreamMessageBytes: 16 * MiB,
  upstreamHeaders: 32,
  catalogObjects: 10_000,
  catalogPages: 1000,
  catalogBytes: 16 * MiB,
  openApiBytes: 16 * MiB,
  tenantUpstreams: 1000,
  tenantServers: 1000,
  tenantCatalogObjects: 100_000,
  tenantCatalogTextBytes: 16 * MiB,
  tenantNames: 100_000,
  streamsPerCaller: 100,
  streamUris: 100,
  /** Every event that waits for a slow reader repeats the id. */
  streamIdCharacters: 1024,
  updateDetailsCharacters: 4096,
  documentBytes: 4 * MiB,
  serverObjects: 10_000,
  serverPrincipals: 10_000,
  defaultPageSize: 1000,
  pageCharacters: 8 * MiB,
  /** Many clients never send DELETE, so this is also about how many may begin in an hour. */
  sessionsPerCaller: 1000,
  sessionIdleSeconds: 3600,
  sessionCalls: 64,
  sessionPendingRequests: 32,
  sessionUpstreams: 256,
  sessionSubscriptions: 100,
  sessionUriCharacters: 4096,
  sessionClientCharacters: 65_536,
  /** OpenID Connect allows 255, and an issuer's prefix comes on top. */
  subjectCharacters: 400,
  /** A person's teams and roles as JSON. They have to fit in a token, and that in a header. */
  signInClaimsBytes: 10_000,
  /** Sets of signing keys that were replaced and not revoked. Every isolate rereads them with the head. */
  previousKeys: 20,
  tenantBlocks: 10_000,
  signInsPerPerson: 100,
  signInBodyBytes: 32 * 1024,
  connectorCopies: 32,
  /** Of one copy. An open notification stream is one too. */
  connectorRequests: 1000,
  connectorEntryCharacters: 128,
  /** How long an admin's connect link lasts, and then the visit to the authorization server. */
  connectSeconds: 900,
  personalKeyCharacters: 4096,
  /** All the scopes that are asked for one account. */
  accountScopeCharacters: 4096,
  inputSeconds: 600,
  inputRounds: 16,
  /** Further steps of a traced call are not recorded. */
  callSpans: 500,
} as const;

/** How long audited calls are kept, unless the operator sets another period. */
export const DEFAULT_AUDIT_DAYS = 30;
