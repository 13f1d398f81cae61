import type { VNode } from "preact";
import { getIn } from "../../editing/paths.ts";
import { useNewDraft } from "../../editing/use-draft.ts";
import { NameField } from "../../forms/fields.tsx";
import { Form } from "../../forms/form.tsx";
import { HeaderFields } from "../../forms/header-fields.tsx";
import { leave, navigate } from "../../state/route.ts";
import { useTenant } from "../../state/tenant.ts";
import { Button } from "../../ui/button.tsx";
import { Sent } from "../../ui/dialog.tsx";
import { Failure } from "../../ui/notice.tsx";
import { Card, Page } from "../../ui/page.tsx";
import { AuthFields } from "./auth-fields.tsx";
import { OpenApiField } from "./openapi-field.tsx";
import { AdvancedFields, UrlField } from "./settings.tsx";

/** There is no diff to review: no caller sees an upstream until a server exposes it. */
export function NewUpstream(): VNode {
  const { href, canWrite } = useTenant();
  const draft = useNewDraft("upstream", {});

  async function add(): Promise<void> {
    await draft.publish();
    leave(href("new-upstream"), href("upstreams", String(getIn(draft.value, ["name"]))));
  }

  function cancel(): void {
    draft.discard();
    navigate(href("upstreams"));
  }

  return (
    <Page title="Add upstream" parent={["Upstreams", href("upstreams")]}>
      <Form
        value={draft.value}
        onChange={draft.change}
        faults={draft.faults}
        readOnly={!canWrite}
        onSubmit={() => draft.action.run(add)}
      >
        <Card
          title="Connection"
          about="Postern checks that it answers and reads its catalog. Nothing is exposed yet."
        >
          <div class="grid">
            <NameField hint="Grants and policies refer to it." />
            <UrlField />
          </div>
          <OpenApiField />
          <AuthFields />
          <HeaderFields />
          <details>
            <summary>More settings</summary>
            <div class="stack">
              <AdvancedFields />
            </div>
          </details>
        </Card>
        <Failure error={draft.action.error} />
        <div class="actions">
          <Sent busy={draft.action.busy} />
          <Button disabled={draft.action.busy} onClick={cancel}>
            Cancel
          </Button>
          <Button primary submit busy={draft.action.busy} disabled={!canWrite}>
            Add and check
          </Button>
        </div>
      </Form>
    </Page>
  );
}
