import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TenantDocument } from "../../../api/types.ts";
import type { Path } from "../../api/types.ts";
import { DocumentEditor } from "../../editing/document-editor.tsx";
import { revealed } from "../../format.ts";
import { NumberField, type Option, SelectField, TextField } from "../../forms/fields.tsx";
import { Labelled, useBinding } from "../../forms/form.tsx";
import { JsonField } from "../../forms/json-field.tsx";
import { Chips, ListField, whole } from "../../forms/list-field.tsx";
import { splitPrincipals } from "../../forms/names.ts";
import { SecretField } from "../../forms/secret-field.tsx";
import { useTenant } from "../../state/tenant.ts";
import { Button, IconButton } from "../../ui/button.tsx";
import { Notice } from "../../ui/notice.tsx";
import { Card, Page } from "../../ui/page.tsx";
import { Segments } from "../../ui/segments.tsx";
import { Copyable } from "../../ui/text.tsx";

type Method = "off" | "token" | "provider";

const METHODS: [Method, string][] = [
  ["off", "Off"],
  ["token", "Pasted token"],
  ["provider", "Identity provider"],
];
const ACCESS: Option[] = [
  ["read", "Read"],
  ["write", "Read and write"],
];

/** The document's `signIn`, `teams` and `admins`. */
export function SignInSettings(): VNode {
  return (
    <Page title="Sign-in" about="How people prove who they are, so that a client needs only a server's URL.">
      <DocumentEditor>
        <MethodCard />
        <Card
          title="Teams"
          about="Joins people to teams, whatever their token came from. For providers that send no groups."
        >
          <PrincipalLists path={["teams"]} noun="team" />
        </Card>
        <Admins />
      </DocumentEditor>
    </Page>
  );
}

function MethodCard(): VNode {
  const { value: document = {}, set, readOnly } = useBinding<TenantDocument>([]);
  const { signIn, issuers = {} } = document;
  const method = signIn === undefined ? "off" : signIn.issuer === undefined ? "token" : "provider";

  function choose(chosen: Method): void {
    if (chosen === method) return;
    const { signIn: _, ...others } = document;
    const { issuer: _issuer, clientId: _clientId, secret: _secret, ...kept } = signIn ?? {};
    // An issuer that was added here and never filled in would only be refused.
    const filled = Object.entries(issuers).filter(([, { issuer }]) => issuer);
    const rest = { ...others, ...(document.issuers && { issuers: Object.fromEntries(filled) }) };
    const [first] = Object.keys(issuers);
    if (chosen === "off") set(rest);
    else if (chosen === "token") set({ ...rest, signIn: kept });
    else if (first !== undefined) set({ ...others, signIn: { ...kept, issuer: first } });
    else set({ ...others, issuers: { corp: { issuer: "" } }, signIn: { ...kept, issuer: "corp" } });
  }

  return (
    <>
      <Card
        title="Method"
        about="With a pasted token, a person enters a Postern token once for each client."
        actions={
          <Segments label="Method" options={METHODS} value={method} disabled={readOnly} onChange={choose} />
        }
      >
        {signIn?.issuer !== undefined && <ProviderFields name={signIn.issuer} names={Object.keys(issuers)} />}
      </Card>
      {signIn && (
        <Card title="Clients">
          <div class="grid">
            <NumberField
              path={["signIn", "accessSeconds"]}
              label="Seconds that an access token lasts"
              placeholder="900"
            />
            <NumberField
              path={["signIn", "days"]}
              label="Days until a person signs in again"
              placeholder="30"
            />
          </div>
          <ListField
            path={["signIn", "redirectUris"]}
            label="Allowed redirect URIs"
            hint="* is a wildcard."
            placeholder="Any"
            split={whole}
          />
          <PrincipalLists path={["signIn", "scopes"]} noun="scope" />
        </Card>
      )}
    </>
  );
}

function ProviderFields({ name, names }: { name: string; names: string[] }): VNode {
  const tenant = useTenant();
  const issuer = ["issuers", name];
  return (
    <>
      <p class="muted">Register a web application at your provider, with this redirect URI.</p>
      <Copyable label="redirect URI" text={`${location.origin}/t/${tenant.name}/oauth/callback`} />
      {names.length > 1 && (
        <SelectField
          path={["signIn", "issuer"]}
          label="Issuer"
          options={names.map((other) => [other, other])}
        />
      )}
      <TextField
        path={[...issuer, "issuer"]}
        label="Issuer URL"
        placeholder="https://login.example.com"
        required
        code
      />
      <div class="grid">
        <TextField path={["signIn", "clientId"]} label="Client id" required code />
        <SecretField path={["signIn", "secret"]} />
      </div>
      <ListField
        path={["signIn", "issuerScopes"]}
        label="Scopes to ask the provider for"
        hint="Most providers need offline_access too before Postern can notice that a person was disabled."
        placeholder="openid, profile, email"
      />
      <div class="grid three">
        <TextField path={[...issuer, "claims", "subject"]} label="Subject claim" placeholder="sub" code />
        <TextField path={[...issuer, "claims", "teams"]} label="Teams claim" placeholder="groups" code />
        <TextField path={[...issuer, "claims", "roles"]} label="Roles claim" placeholder="roles" code />
      </div>
      <div class="grid">
        <JsonField
          path={[...issuer, "require"]}
          label="Required claims"
          hint="Needed where anyone can have an account, as at Google."
          placeholder='{ "hd": "example.com" }'
          rows={2}
        />
        <JsonField
          path={["signIn", "issuerParameters"]}
          label="More parameters"
          placeholder='{ "prompt": "consent" }'
          rows={2}
        />
      </div>
    </>
  );
}

/** An object that has a list of principals under each name. */
function PrincipalLists({ path, noun }: { path: Path; noun: string }): VNode {
  const binding = useBinding<Record<string, string[]>>(path);
  const { value: lists = {}, set, readOnly } = binding;
  const [typed, setTyped] = useState("");

  function add(): void {
    const name = typed.trim();
    if (name && !Object.hasOwn(lists, name)) set({ ...lists, [name]: [] });
    setTyped("");
  }

  function addOnEnter(event: KeyboardEvent): void {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  }

  return (
    <>
      {Object.keys(lists).map((name) => (
        <Members key={name} path={[...path, name]} label={`${noun} ${revealed(name)}`} />
      ))}
      {!readOnly && (
        <div class="with-button">
          <Labelled label={`New ${noun}`} binding={{ readOnly }}>
            {(control) => (
              <input
                {...control}
                value={typed}
                onInput={({ currentTarget }) => setTyped(currentTarget.value)}
                onKeyDown={addOnEnter}
              />
            )}
          </Labelled>
          <Button onClick={add}>Add {noun}</Button>
        </div>
      )}
    </>
  );
}

function Members({ path, label }: { path: Path; label: string }): VNode {
  const binding = useBinding<string[]>(path);
  return (
    <div class="with-button">
      <Chips
        binding={{ ...binding, set: (members = []) => binding.set(members) }}
        label={`Who has the ${label}`}
        split={splitPrincipals}
        placeholder="sub:alice"
      />
      {!binding.readOnly && (
        <IconButton icon="close" label={`Remove the ${label}`} onClick={() => binding.set(undefined)} />
      )}
    </div>
  );
}

function Admins(): VNode {
  const { value: admins = [], set, readOnly } = useBinding<NonNullable<TenantDocument["admins"]>>(["admins"]);
  const hasProvider = useBinding(["signIn", "issuer"]).value !== undefined;
  const add = !readOnly && (
    <Button onClick={() => set([...admins, { to: [], access: "read" }])}>Add admins</Button>
  );
  return (
    <Card title="Admins" about="Who may sign in to this console and to postern login." actions={add}>
      {admins.length > 0 && !hasProvider && (
        <Notice tone="warn">Admins can sign in only through an identity provider.</Notice>
      )}
      {admins.map((_, index) => (
        <fieldset key={index} class="with-button" aria-label={`Admins ${index + 1}`}>
          <div class="grid">
            <ListField
              path={["admins", index, "to"]}
              label="Who"
              split={splitPrincipals}
              placeholder="team:platform"
            />
            <SelectField path={["admins", index, "access"]} label="Access" options={ACCESS} />
          </div>
          {!readOnly && (
            <IconButton
              icon="close"
              label={`Remove admins ${index + 1}`}
              onClick={() => set(admins.toSpliced(index, 1))}
            />
          )}
        </fieldset>
      ))}
    </Card>
  );
}
