import type { VNode } from "preact";
import type { Rotated } from "../../api/types.ts";
import { send } from "../api/client.ts";
import { ActionForm } from "../forms/action-form.tsx";
import { CheckField } from "../forms/fields.tsx";
import { useTenant } from "../state/tenant.ts";
import { Dialog, DialogButton } from "../ui/dialog.tsx";
import { announce } from "../ui/toast.tsx";

export function RotateKeys({ onRotated }: { onRotated(): Promise<unknown> }): VNode {
  const tenant = useTenant();
  async function rotate({ revoke }: { revoke?: boolean }): Promise<void> {
    const path = `${tenant.api}/keys/rotate?wait=true`;
    const { warnings } = await send<Rotated>("POST", path, { body: { revoke } });
    const outcome = revoke ? "Rotated the keys, and revoked the old ones" : "Rotated the keys";
    announce([outcome, ...warnings].join(". "));
    await Promise.all([onRotated(), tenant.reload()]);
  }

  return (
    <DialogButton text="Rotate keys" label="Rotate keys">
      {(onClose) => (
        <Dialog title="Rotate the signing keys" onClose={onClose}>
          <ActionForm initial={{}} verb="Rotate" onSubmit={(value) => rotate(value).then(onClose)}>
            <p>New keys sign from now on. What the old ones signed stays good, unless you revoke them.</p>
            <CheckField
              path={["revoke"]}
              label="Revoke the old keys"
              hint="Ends every token, sign-in, session and task, those of admins and connectors too. This cannot be undone."
            />
          </ActionForm>
        </Dialog>
      )}
    </DialogButton>
  );
}
