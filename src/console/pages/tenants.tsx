import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { DeletedTenant, ListedTenant } from "../../api/types.ts";
import { getAll, segment, send } from "../api/client.ts";
import { ActionForm } from "../forms/action-form.tsx";
import { NameField, TextField } from "../forms/fields.tsx";
import { Form } from "../forms/form.tsx";
import { hrefOf, leave, navigate } from "../state/route.ts";
import { useLive } from "../state/use-load.ts";
import { Button } from "../ui/button.tsx";
import { Question } from "../ui/confirm.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Link } from "../ui/link.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Badge } from "../ui/notice.tsx";
import { Empty, Page } from "../ui/page.tsx";
import { type Column, SearchTable } from "../ui/table.tsx";
import { Time } from "../ui/text.tsx";
import { announce } from "../ui/toast.tsx";

const COLUMNS: Column<ListedTenant>[] = [
  [
    "Name",
    ({ name }) => (
      <Link class="name" href={hrefOf(name)}>
        {name}
      </Link>
    ),
    "main",
  ],
  ["Revision", ({ revision }) => revision],
  ["Created", ({ createdAt }) => <Time at={createdAt} />],
];

async function create({ name = "" }: { name?: string }): Promise<void> {
  const from = location.pathname;
  await send("PUT", `/tenants/${segment(name)}/config?wait=true`, { body: {}, createOnly: true });
  leave(from, hrefOf(name));
}

interface DeleteProps {
  name: string;
  onDeleted(): Promise<void>;
  onClose(): void;
}

function DeleteDialog({ name, onDeleted, onClose }: DeleteProps): VNode {
  const [typed, setTyped] = useState<unknown>({});
  async function remove(): Promise<void> {
    const { finished } = await send<DeletedTenant>("DELETE", `/tenants/${segment(name)}`);
    announce(finished ? `Deleted ${name}` : `${name} is no longer served, and is being erased`);
    await onDeleted();
  }

  const isConfirmed = (typed as { name?: string }).name === name;
  return (
    <Question verb="Delete" subject={name} disabled={!isConfirmed} onConfirm={remove} onClose={onClose}>
      <p>
        This erases its document, secrets, tokens, people, connected accounts and audit log, and cuts off
        every client. It cannot be undone.
      </p>
      <Form value={typed} onChange={setTyped} faults={[]} onSubmit={() => {}}>
        <TextField path={["name"]} label="Type the tenant's name" required code />
      </Form>
    </Question>
  );
}

export function Tenants({ skipIfOne }: { skipIfOne: boolean }): VNode {
  const tenants = useLive("tenants", () => getAll<ListedTenant>("/tenants"));
  const [adding, setAdding] = useState(false);
  const [doomed, setDoomed] = useState<string>();
  useEffect(() => {
    const [first, second] = tenants.data ?? [];
    if (skipIfOne && first && !second && !first.deleting) navigate(hrefOf(first.name), "replaceState");
  }, [tenants.data]);

  const deleteButton = ({ name, deleting }: ListedTenant): VNode =>
    deleting ? (
      <Badge tone="plain">Being deleted</Badge>
    ) : (
      <Button label={`Delete ${name}`} onClick={() => setDoomed(name)}>
        Delete
      </Button>
    );
  const add = (
    <Button primary onClick={() => setAdding(true)}>
      Create tenant
    </Button>
  );
  return (
    <Page
      title="Tenants"
      about="Each tenant has its own upstreams, servers, tokens and keys."
      actions={!!tenants.data?.length && add}
    >
      <Loaded load={tenants}>
        {(items) =>
          items.length === 0 ? (
            <Empty
              icon="tenants"
              title="Welcome to Postern"
              about="Start with a tenant for your company or team. One is usually enough."
              actions={add}
            />
          ) : (
            <SearchTable
              label="Search tenants"
              items={items}
              columns={[...COLUMNS, ["Actions", deleteButton, "buttons"]]}
              keyOf={({ name }) => name}
              textOf={({ name }) => name}
            />
          )
        }
      </Loaded>
      {doomed && (
        <DeleteDialog name={doomed} onDeleted={tenants.reload} onClose={() => setDoomed(undefined)} />
      )}
      {adding && (
        <Dialog title="Create tenant" onClose={() => setAdding(false)}>
          <ActionForm initial={{}} verb="Create" onSubmit={create}>
            <NameField hint="It is part of every endpoint's URL." />
          </ActionForm>
        </Dialog>
      )}
    </Page>
  );
}
