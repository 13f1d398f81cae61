import type { VNode } from "preact";
import { getIn } from "../editing/paths.ts";
import { revealed } from "../format.ts";
import { type Option, SelectField, TextField } from "./fields.tsx";
import { Subform, useBinding } from "./form.tsx";
import { Chips } from "./list-field.tsx";
import { SecretField } from "./secret-field.tsx";

const KINDS: Option[] = [
  [false, "Text, stored in the clear"],
  [true, "A secret"],
];

/** An upstream's or a collector's `headers`: their names, and then a value for each. */
export function HeaderFields(): VNode {
  const headers = useBinding<Record<string, unknown>>(["headers"]);
  const names = Object.keys(headers.value ?? {});

  function setNames(next: string[] | undefined): void {
    headers.set(next && Object.fromEntries(next.map((name) => [name, getIn(headers.value, [name]) ?? ""])));
  }

  return (
    <>
      <Chips
        label="Headers to send"
        placeholder="None"
        hint="Their names. They go with every request."
        binding={{ readOnly: headers.readOnly, value: names, set: setNames }}
      />
      {names.map((name) => (
        <HeaderValue key={name} name={name} />
      ))}
    </>
  );
}

function HeaderValue({ name }: { name: string }): VNode {
  const path = ["headers", name];
  const { value, set } = useBinding<string | { secret?: string }>(path);
  const isSecret = typeof value === "object";
  return (
    <fieldset class="grid" aria-label={revealed(name)}>
      <Subform path={path} value={{ isSecret }} onChange={(next) => set(getIn(next, ["isSecret"]) ? {} : "")}>
        <SelectField path={["isSecret"]} label={`${revealed(name)} is`} options={KINDS} />
      </Subform>
      {isSecret ? (
        <SecretField path={[...path, "secret"]} />
      ) : (
        // An emptied field would otherwise remove its header while the value is being retyped.
        <Subform path={path} value={value} onChange={(next) => set(String(next ?? ""))}>
          <TextField path={[]} label="Value" required code />
        </Subform>
      )}
    </fieldset>
  );
}
