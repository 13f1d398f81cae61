const PHRASES = new Map([
  ["config.put", "Replaced the document"],
  ["upstream.put", "Saved upstream"],
  ["upstream.delete", "Deleted upstream"],
  ["server.put", "Saved server"],
  ["server.delete", "Deleted server"],
  ["secret.put", "Set secret"],
  ["secret.delete", "Deleted secret"],
  ["export.end", "Ended the audit export to its collector"],
  ["token.create", "Issued token"],
  ["token.revoke", "Revoked token"],
  ["keys.rotate", "Rotated the signing keys"],
  ["keys.revoke", "Rotated the signing keys, and revoked the old ones"],
  ["account.link", "Made a link to connect an account at"],
  ["account.disconnect", "Disconnected an account at"],
  ["person.block", "Blocked"],
  ["person.unblock", "Unblocked"],
  ["person.erase", "Erased"],
  ["approval.approve", "Approved held call"],
  ["approval.deny", "Denied held call"],
  ["admin.login", "Signed in as an admin"],
  ["admin.logout", "Signed out"],
  ["catalog.approve", "Approved definitions of"],
  ["catalog.change", "New catalog from"],
  ["revision.rollback", "Rolled back to revision"],
]);

export function describeChange({ action, target }: { action: string; target?: string | null }): string {
  const short = action.startsWith("token.") ? target?.slice(0, 8) : target;
  return `${PHRASES.get(action) ?? action} ${short ?? ""}`.trim();
}
