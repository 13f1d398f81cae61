import type { ComponentChildren, VNode } from "preact";
import { Notice } from "../ui/notice.tsx";
import { Editor } from "./editor.tsx";
import { Unparsed } from "./unparsed.ts";
import { useDraft } from "./use-draft.ts";

/** Fields over the whole document. They share its draft with the Document page. */
export function DocumentEditor({ children }: { children: ComponentChildren }): VNode {
  const draft = useDraft([]);
  return draft.value instanceof Unparsed ? (
    <Notice tone="warn">
      Your draft of the document does not parse. Mend or discard it on the Document page.
    </Notice>
  ) : (
    <Editor draft={draft}>{children}</Editor>
  );
}
