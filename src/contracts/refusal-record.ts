/** What refused a request: a server's MCP endpoint, the management API, or the socket for connectors. */
export const REFUSING_ENDPOINTS = ["mcp", "api", "connector"] as const;

/** A request that was answered 401 or 403. It holds neither the token nor anything that the token merely claims. */
export interface RefusalRecord {
  kind: "refusal";
  /** A UUID. */
  id: string;
  /** Milliseconds since the epoch. */
  at: number;
  endpoint: (typeof REFUSING_ENDPOINTS)[number];
  status: 401 | 403;
  /** Whether the token's signature was good, which tells a known caller from a stranger. */
  verified: boolean;
  /** What the caller was told. */
  reason: string;
  server?: string;
  /** The API's method and route, with placeholders in place of names. */
  route?: string;
  subject?: string;
  tokenId?: string;
  /** The `User-Agent` header. */
  client?: string;
  ip?: string;
  /** Set if the record stands for this many refusals that were left out. */
  omitted?: number;
}

/** A tenant's `AuditRelay`, a Durable Object of the control Worker, as whoever refuses a request sees it. */
export interface RefusalKeeper {
  keepRefusals(tenant: string, records: RefusalRecord[]): Promise<void>;
}
