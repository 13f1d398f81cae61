import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { IssuedToken, Token } from "../../api/types.ts";
import { getAll, send } from "../api/client.ts";
import { revealed } from "../format.ts";
import { useTenant } from "../state/tenant.ts";
import { useLive } from "../state/use-load.ts";
import { Button } from "../ui/button.tsx";
import { Confirm } from "../ui/confirm.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Badge } from "../ui/notice.tsx";
import { Empty, Page } from "../ui/page.tsx";
import { type Column, SearchTable } from "../ui/table.tsx";
import { Named, Time } from "../ui/text.tsx";
import { IssuedDialog, NewTokenDialog } from "./new-token.tsx";
import { RotateKeys } from "./rotate-keys.tsx";

function stateOf({ revokedAt, expiresAt }: Token): "Active" | "Expired" | "Revoked" {
  if (revokedAt) return "Revoked";
  return Date.parse(expiresAt) > Date.now() ? "Active" : "Expired";
}

function activeFirst(one: Token, other: Token): number {
  return stateOf(one).localeCompare(stateOf(other));
}

function claimsOf({ teams, roles, scopes }: Token): string {
  return [...teams.map((team) => `team:${team}`), ...roles.map((role) => `role:${role}`), ...scopes].join(
    ", ",
  );
}

function reachOf({ admin, connector, servers }: Token): string {
  if (connector) return "Connector";
  if (admin) return admin === "read" ? "Admin, read-only" : "Admin";
  return servers?.join(", ") ?? "All servers";
}

const textOf = (token: Token): string =>
  [token.id, token.label, token.subject, claimsOf(token), reachOf(token), stateOf(token)].join(" ");

export function Tokens(): VNode {
  const tenant = useTenant();
  const path = `${tenant.api}/tokens`;
  const tokens = useLive(path, () => getAll<Token>(path));
  const [adding, setAdding] = useState(false);
  // Kept here, so that a token whose dialog was closed before the answer came is still shown.
  const [issued, setIssued] = useState<IssuedToken>();

  async function revoke({ id }: Token): Promise<void> {
    await send("DELETE", `${path}/${id}?wait=true`);
    await Promise.all([tokens.reload(), tenant.reload()]);
  }

  function show(token: IssuedToken): void {
    setAdding(false);
    setIssued(token);
    void tokens.reload();
  }

  const revokeButton = (token: Token): VNode => (
    <Confirm
      verb="Revoke"
      subject={`the token of ${revealed(token.label ? `${token.subject} (${token.label})` : token.subject)}`}
      onConfirm={() => revoke(token)}
    >
      <p>
        Token <code>{token.id.slice(0, 8)}</code> was issued <Time at={token.createdAt} />. Whoever holds it
        loses access. This cannot be undone.
      </p>
    </Confirm>
  );
  const columns: Column<Token>[] = [
    ["Subject", (token) => <Named name={token.subject} about={claimsOf(token)} />, "main"],
    ["Token", ({ label, id }) => <Named name={id.slice(0, 8)} about={label} />, "main"],
    ["Reaches", reachOf],
    [
      "Status",
      (token) => <Badge tone={stateOf(token) === "Active" ? "good" : "plain"}>{stateOf(token)}</Badge>,
    ],
    ["Issued by", ({ createdBy }) => revealed(createdBy)],
    ["Expires", ({ expiresAt }) => <Time at={expiresAt} />],
    ["Actions", (token) => stateOf(token) === "Active" && revokeButton(token), "buttons"],
  ];

  const add = tenant.canWrite && (
    <Button primary onClick={() => setAdding(true)}>
      New token
    </Button>
  );
  return (
    <Page
      title="Tokens"
      about="A token says who its holder is. Each server's grants decide what that allows."
      actions={
        <>
          <RotateKeys onRotated={tokens.reload} />
          {!!tokens.data?.length && add}
        </>
      }
    >
      <Loaded load={tokens}>
        {(items) =>
          items.length === 0 ? (
            <Empty
              icon="tokens"
              title="No tokens yet"
              about="Issue one for each person or agent, so that you can revoke them one by one."
              actions={add}
            />
          ) : (
            <SearchTable
              label="Search tokens"
              items={items.toSorted(activeFirst)}
              columns={columns}
              keyOf={({ id }) => id}
              textOf={textOf}
            />
          )
        }
      </Loaded>
      {adding && <NewTokenDialog onIssued={show} onClose={() => setAdding(false)} />}
      {issued && <IssuedDialog issued={issued} onClose={() => setIssued(undefined)} />}
    </Page>
  );
}
