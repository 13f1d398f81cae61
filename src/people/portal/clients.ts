import { html } from "hono/html";
import { auditAttempt, describeAttempt } from "../audit.ts";
import type { PeopleContext } from "../context.ts";
import { readForm } from "../pages/forms.ts";
import type { PersonSummary } from "../person/person.ts";
import { type Visitor, visitorOf } from "../sign-in/visitor.ts";
import { day, type Section } from "./section.ts";

/** The MCP clients that the visitor has signed in to. */
export const clientsSection: Section = async ({ c, visitor, csrf }) => {
  const signIns = await clientsOf(c, visitor);
  const minutes = Math.ceil((c.var.tenant.settings.signIn?.accessSeconds ?? 0) / 60);
  const rows = signIns.map(
    ({ id, client, servers, startedAt }) => html`
<div class="row">
  <p><b><bdi>${client?.name}</bdi></b><br><span class="muted">${servers?.join(", ") ?? "All your servers"}, since ${day(startedAt)}</span></p>
  <form method="post" action="${c.var.tenant.url}/clients/${id}/end">${csrf}<button type="submit" aria-label="Sign out ${client?.name}">Sign out</button></form>
</div>`,
  );
  return html`
<section>
  <h2>Signed-in clients</h2>
  ${rows}
  <p class="muted">${rows.length > 0 ? `A client that you sign out loses access within ${minutes} min.` : "None yet."}</p>
</section>`;
};

/** `POST /clients/{id}/end` */
export async function endClient(c: PeopleContext): Promise<Response> {
  await readForm(c);
  const visitor = await visitorOf(c);
  if (visitor !== undefined) {
    describeAttempt(c, { step: "revoke", subject: visitor.caller.subject });
    const client = (await clientsOf(c, visitor)).find(({ id }) => id === c.req.param("id"));
    if (client && (await visitor.person.object.end(client.id))) auditAttempt(c);
  }
  return c.redirect(c.var.tenant.url, 303);
}

/** A visitor who is limited to some servers gets only the clients that open no other. Revoking the keys ended those before the epoch. */
async function clientsOf(
  c: PeopleContext,
  { person, servers: limit }: Visitor,
): Promise<PersonSummary["signIns"]> {
  const signIns: PersonSummary["signIns"] = (await person.object.summary())?.signIns ?? [];
  const { epoch = 0 } = c.var.tenant.settings.keys;
  return signIns.filter(
    ({ use, servers, startedAt }) =>
      use === "mcp" &&
      startedAt >= epoch &&
      (limit === undefined || servers?.every((name) => limit.includes(name))),
  );
}
