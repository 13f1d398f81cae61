import type { ComponentChildren, VNode } from "preact";
import { DocumentEditor } from "../editing/document-editor.tsx";
import { setIn } from "../editing/paths.ts";
import { NumberField, TextField } from "../forms/fields.tsx";
import { Subform, useBinding } from "../forms/form.tsx";
import { HeaderFields } from "../forms/header-fields.tsx";
import { Card, Page } from "../ui/page.tsx";
import { Segments } from "../ui/segments.tsx";

const STATES: ["off" | "on", string][] = [
  ["off", "Off"],
  ["on", "On"],
];

/** The document's `export`. */
export function ExportSettings(): VNode {
  return (
    <Page title="Export" about="The collectors to which Postern sends what it sees.">
      <DocumentEditor>
        <Destination
          name="traces"
          title="Traces"
          about="OpenTelemetry spans for each call, its policies and its upstream. They hold no arguments or results."
        >
          <TextField
            path={["url"]}
            label="Traces URL"
            hint="OTLP over HTTP, as JSON."
            placeholder="https://otel.example.com/v1/traces"
            required
            code
          />
          <NumberField
            path={["sample"]}
            label="Share of traces to send"
            hint="From 0 to 1."
            placeholder="1"
          />
        </Destination>
        <Destination name="audit" title="Audit log" about="Every audit record, at least once.">
          <TextField
            path={["url"]}
            label="Audit URL"
            hint="It is posted a JSON record a line."
            placeholder="https://siem.example.com/in"
            required
            code
          />
        </Destination>
      </DocumentEditor>
    </Page>
  );
}

interface DestinationProps {
  name: string;
  title: string;
  about: string;
  /** Its fields other than `headers`, with paths from the destination. */
  children: ComponentChildren;
}

function Destination({ name, title, about, children }: DestinationProps): VNode {
  const { value: all, set: setAll, readOnly } = useBinding<Record<string, unknown>>(["export"]);
  const value = all?.[name];

  function set(destination: unknown): void {
    const next = setIn(all, [name], destination) as Record<string, unknown>;
    setAll(Object.keys(next).length > 0 ? next : undefined);
  }

  const toggle = (
    <Segments
      label={title}
      options={STATES}
      value={value ? "on" : "off"}
      disabled={readOnly}
      onChange={(state) => set(state === "on" ? (value ?? {}) : undefined)}
    />
  );
  return (
    <Card title={title} about={about} actions={toggle}>
      {value !== undefined && (
        <Subform path={["export", name]} value={value} onChange={set}>
          <div class="grid">{children}</div>
          <HeaderFields />
        </Subform>
      )}
    </Card>
  );
}
