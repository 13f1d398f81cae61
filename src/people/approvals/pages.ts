import { html } from "hono/html";
import { isAnyOf } from "../../contracts/teams.ts";
import type { PeopleContext } from "../context.ts";
import { Failure } from "../errors.ts";
import { csrfField, readForm } from "../pages/forms.ts";
import { type Html, notice, page } from "../pages/layout.ts";
import type { Section } from "../portal/section.ts";
import { signInPage, type Visitor, visitorFooter, visitorOf } from "../sign-in/visitor.ts";
import { type Approval, Approvals, approvalUrl, ownCallProblem, shownArguments } from "./approvals.ts";
import { APPROVAL_LIMITS, type ApprovalState } from "./ledger.ts";
import { spelledOut } from "./spelled-out.ts";

const MOST_LISTED = 50;

const STATES: Record<ApprovalState, [title: string, tone: "good" | "warn" | "bad", text: string]> = {
  pending: ["Waiting for approval", "warn", "This call has not run."],
  approved: ["Approved", "good", "The call runs, once, when the agent repeats it."],
  denied: ["Denied", "bad", "The call has not run. The agent is told so when it repeats it."],
  used: ["Approved and used", "good", "The agent has repeated the call, which used up the approval."],
  expired: ["Expired", "warn", "The call has not run. Repeating it makes a new request."],
};

function approvalsOf(c: PeopleContext): Promise<Approvals> {
  return Approvals.of(c.env.approvals, c.var.tenant.signer);
}

function mayKnowOf({ subject, server, by }: Approval, { caller, servers }: Visitor): boolean {
  return (servers?.includes(server) ?? true) && (subject === caller.subject || isAnyOf(caller, by));
}

function problemFor(approval: Approval, { caller, tokenId }: Visitor): string | undefined {
  return ownCallProblem(approval, `sub:${caller.subject}`, tokenId);
}

async function requested(c: PeopleContext, visitor: Visitor): Promise<Approval> {
  const approval = await (await approvalsOf(c)).find(c.req.param("id") ?? "");
  if (approval === undefined) throw new Failure("not_found", "There is no such request. Check the link.");
  if (mayKnowOf(approval, visitor)) return approval;
  throw new Failure("access_denied", "You may not decide this call.", { signedInAs: visitor.displayName });
}

function time(at: number): string {
  return `${new Date(at).toISOString().slice(0, 16).replace("T", " ")} UTC`;
}

function factsOf(approval: Approval): Html {
  const { subject, client, server, method, upstream, name, by, expiresAt, decision } = approval;
  const facts = [
    ["Who asks", subject],
    ["Client, as it names itself", client ?? "Unknown"],
    ["Server", server],
    [method === "tools/call" ? "Tool" : method, `${upstream}/${name}`],
    ["Who may decide", [...by, "admins"].join(", ")],
    ["Expires", time(expiresAt)],
    ["Decided by", decision && `${decision.actor}, ${time(decision.at)}`],
    ["Message", decision?.message],
  ];
  const rows = facts.map(
    ([term, text]) => text && html`<dt>${term}</dt><dd><bdi>${spelledOut(text)}</bdi></dd>`,
  );
  return html`<dl>${rows}</dl>`;
}

/** `GET /approvals/{id}`. It decides nothing, since chat programs open links by themselves. */
export async function showApproval(c: PeopleContext): Promise<Response> {
  if (c.var.tenant.settings.signIn === undefined) {
    const body = html`<p>Nobody can sign in here, so an admin decides this call: in the console, or with <code>postern approvals</code>.</p>`;
    return page(c, { title: "Ask an admin", body });
  }
  const visitor = await visitorOf(c);
  if (visitor === undefined) return signInPage(c);

  const approval = await requested(c, visitor);
  const problem = problemFor(approval, visitor);
  const csrf = await csrfField(c);
  const [title, tone, text] = STATES[approval.state];
  const isPending = approval.state === "pending";
  const form = html`
<form method="post">
  ${csrf}
  <label>Message for the caller, if you deny <textarea name="message" rows="2" maxlength="${APPROVAL_LIMITS.messageCharacters}"></textarea></label>
  <div class="actions">
    <button type="submit" name="decision" value="deny">Deny</button>
    <button type="submit" name="decision" value="approve" class="primary">Approve</button>
  </div>
</form>`;
  // The arguments may have values that the server adds and hides from its callers.
  const args = html`<h2>Arguments, as the upstream gets them</h2><pre class="exact">${shownArguments(approval)}</pre>`;
  const body = html`
${notice(tone, isPending && problem ? `${text} ${problem}` : text)}
${factsOf(approval)}
${!problem && args}
${!problem && isPending && form}
${visitorFooter(c, visitor.displayName, csrf)}`;
  return page(c, { title: isPending && !problem ? "Approve this call?" : title, body, wide: true });
}

/** `POST /approvals/{id}` */
export async function decideApproval(c: PeopleContext): Promise<Response> {
  const form = await readForm(c);
  const visitor = await visitorOf(c);
  if (visitor === undefined) return signInPage(c);

  const approval = await requested(c, visitor);
  const problem = problemFor(approval, visitor);
  if (problem) throw new Failure("access_denied", problem);
  const choice = form.get("decision");
  if (choice !== "approve" && choice !== "deny")
    throw new Failure("invalid_request", "Press Approve or Deny.");
  const message = form.get("message")?.replaceAll("\r\n", "\n").trim() || undefined;
  if (message && message.length > APPROVAL_LIMITS.messageCharacters) {
    throw new Failure(
      "too_large",
      `A message is limited to ${APPROVAL_LIMITS.messageCharacters} characters.`,
    );
  }

  const actor = `sub:${visitor.caller.subject}`;
  // If someone else was first, the page shows their decision.
  await (await approvalsOf(c)).decide(approval.id, {
    approve: choice === "approve",
    message,
    actor,
    tokenId: visitor.tokenId,
  });
  return c.redirect(approvalUrl(c.var.tenant.origin, c.var.tenant.name, approval.id), 303);
}

/** The calls that wait for the visitor, and their own that wait for others. */
export const approvalsSection: Section = async ({ c, visitor }) => {
  const pending = await (await approvalsOf(c)).pendingFor(visitor.caller, MOST_LISTED);
  const rows = pending
    .filter((approval) => mayKnowOf(approval, visitor))
    .map(
      (approval) => html`
<div class="row">
  <p><b><bdi>${spelledOut(`${approval.upstream}/${approval.name}`)}</bdi></b><br><span class="muted"><bdi>${spelledOut(approval.subject)}</bdi>, ${time(approval.createdAt)}</span></p>
  <a class="button" href="${approvalUrl(c.var.tenant.origin, c.var.tenant.name, approval.id)}">${problemFor(approval, visitor) ? "View" : "Review"}</a>
</div>`,
    );
  if (rows.length === 0) return undefined;
  return html`
<section>
  <h2>Waiting for approval</h2>
  ${rows}
  ${pending.length === MOST_LISTED && html`<p class="muted">These are the oldest. Decide them to see more.</p>`}
</section>`;
};
