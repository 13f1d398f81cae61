import type { VNode } from "preact";
import type { Upstream } from "../../api/types.ts";
import { Editor } from "../../editing/editor.tsx";
import type { Draft } from "../../editing/use-draft.ts";
import { CheckField, NumberField, type Option, SelectField, TextField } from "../../forms/fields.tsx";
import { useBinding } from "../../forms/form.tsx";
import { HeaderFields } from "../../forms/header-fields.tsx";
import { ListField } from "../../forms/list-field.tsx";
import { Card } from "../../ui/page.tsx";
import { AuthFields } from "./auth-fields.tsx";
import { ConnectorFields } from "./location.tsx";
import { OpenApiField } from "./openapi-field.tsx";

const PROTOCOLS: Option[] = [
  [undefined, "Detect"],
  ["2026-07-28", "2026-07-28"],
  ["2025-11-25", "2025-11-25"],
  ["2025-06-18", "2025-06-18"],
  ["2025-03-26", "2025-03-26"],
];
const ARGUMENTS: Option[] = [
  [undefined, "Check against the schema"],
  ["repair", "Repair, then check"],
  ["pass", "Pass on unchecked"],
];
const CHANGES: Option[] = [
  [undefined, "Serve at once"],
  ["review", "Hold for review"],
];

export function UpstreamSettings({ draft }: { draft: Draft }): VNode {
  return (
    <Editor draft={draft}>
      <Card title="Connection">
        <UrlField />
        <OpenApiField />
        <AuthFields />
        <HeaderFields />
      </Card>
      <Card title="Catalog and calls">
        <AdvancedFields />
      </Card>
    </Editor>
  );
}

export function UrlField(): VNode {
  const { connector, server } = useBinding<Upstream>([]).value ?? {};
  if (connector ?? server) return <ConnectorFields />;
  return (
    <TextField
      path={["url"]}
      label="URL"
      placeholder="https://example.com/mcp"
      hint="Its Streamable HTTP endpoint, or a REST API's base."
      required
      code
    />
  );
}

export function AdvancedFields(): VNode {
  return (
    <>
      <div class="grid">
        <SelectField path={["changes"]} label="New and changed definitions" options={CHANGES} />
        <TextField
          path={["version"]}
          label="Required version"
          placeholder="Any"
          hint="Such as 1.2.*. While it reports another, nothing of it is served."
        />
        <NumberField path={["pollSeconds"]} label="Seconds between polls" placeholder="300" />
        <NumberField path={["timeoutSeconds"]} label="Seconds that a call may take" placeholder="120" />
        <SelectField path={["protocol"]} label="Protocol" options={PROTOCOLS} />
        <SelectField path={["arguments"]} label="Tool arguments" options={ARGUMENTS} />
        <TextField
          path={["clientCertificate"]}
          label="Client certificate"
          placeholder="None"
          hint="An mTLS binding that the operator has given this tenant."
        />
      </div>
      <ListField path={["forwardHeaders"]} label="Caller headers to pass on" placeholder="None" />
      <CheckField
        path={["watch"]}
        label="Watch for changes"
        hint="Listens to its change notifications, and polls as soon as one comes."
      />
    </>
  );
}
