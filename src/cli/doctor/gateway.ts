import type { Admin, ListedTenant } from "../../api/types.ts";
import { Failure } from "../failure.ts";
import { type Api, Refusal } from "../gateway/api.ts";
import {
  attempt,
  type Finding,
  fault,
  type Outcome,
  ok,
  READ_CONTROL_LOG,
  skipped,
  warning,
} from "./finding.ts";
import { type Answer, request } from "./request.ts";

/* The checks of what all tenants share: the Workers, the database, and the token that reaches them. */

/** An admin whom the gateway has accepted, and the tenants that they may see. */
export interface Admission {
  admin: Admin;
  tenants: string[];
}

export const NEEDS_TOKEN = "Set POSTERN_ADMIN_TOKEN, which may be read-only, or run `postern login`.";

const WEEK_MS = 7 * 86_400_000;

export async function checkWorkers(origin: string): Promise<Finding[]> {
  const remedy =
    "Check the URL and its DNS record, and that `postern deploy` has finished or `postern dev` is running.";
  const edge = await attempt("edge Worker", remedy, async () => {
    // The edge Worker answers this alone, and /healthz only once the control Worker has.
    const answer = await request(`${origin}/t`);
    if (answer.status !== 404 || answer.json.jsonrpc !== "2.0") return notPostern(answer);
    return ok(`Answers at ${origin}.`);
  });
  if (edge.state !== "ok") return [edge];

  const redeploy = `Run \`postern deploy\` again. ${READ_CONTROL_LOG}`;
  const control = await attempt("control Worker", redeploy, async () => {
    const { status } = await request(`${origin}/healthz`);
    return status === 200 ? ok("Answers the edge Worker.") : fault(`/healthz answered ${status}.`, redeploy);
  });
  return [edge, control, await checkSandbox(origin)];
}

function checkSandbox(origin: string): Promise<Finding> {
  const remedy =
    "`run_code` needs it. Run `postern deploy` again, and read `npx wrangler tail NAME-sandbox`.";
  return attempt("sandbox Worker", remedy, async () => {
    const { status } = await request(`${origin}/healthz/sandbox`);
    if (status === 404) return skipped("The gateway is older than this command.", "Run `postern deploy`.");
    return status === 200
      ? ok("Answers the edge Worker.")
      : fault(`/healthz/sandbox answered ${status}.`, remedy);
  });
}

function notPostern({ status, headers }: Answer): Outcome {
  const detail = `Something other than Postern answered ${status}.`;
  if (headers.has("location"))
    return fault(
      `${detail} It redirects to ${headers.get("location")?.slice(0, 200)}`,
      "Use the gateway's own origin, and take any sign-in proxy, such as Cloudflare Access, off it.",
    );
  if (status === 403)
    return fault(
      detail,
      'Look in the zone\'s Security Events for the rule that blocks it, such as "Block AI bots" or Bot Fight Mode.',
    );
  return fault(
    detail,
    "Check that the URL is the one that `postern deploy` printed, and deploy again if it is.",
  );
}

/** Checks the token and the database, which cannot be reached without one. */
export async function checkAdmission(
  api: Api | undefined,
): Promise<{ findings: Finding[]; admission?: Admission }> {
  const unchecked = { check: "database", ...skipped("Only an admin can reach it.", NEEDS_TOKEN) };
  if (!api) return { findings: [unchecked] };
  try {
    // A tenant's token is looked up in Postgres, and the operator's is not.
    const admin = await api.at("whoami").send<Admin>("GET");
    const tenants = admin.tenant === undefined ? await liveTenants(api) : [admin.tenant];
    return {
      findings: [
        { check: "database", ...ok("Answers the control Worker.") },
        { check: "admin token", ...tokenOutcome(admin) },
      ],
      admission: { admin, tenants },
    };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (error instanceof Refusal && error.status === 401)
      return { findings: [unchecked, { check: "admin token", ...fault(error.message, NEEDS_TOKEN) }] };
    const remedy = `Check in Neon that the database is running and has compute hours left, and that the control Worker's DATABASE_URL is current. ${READ_CONTROL_LOG}`;
    return { findings: [{ check: "database", ...fault(error.message, remedy) }] };
  }
}

async function liveTenants(api: Api): Promise<string[]> {
  return (await api.at("tenants").list<ListedTenant>()).flatMap(({ name, deleting }) =>
    deleting ? [] : name,
  );
}

function tokenOutcome({ actor, access, expiresAt, signedIn }: Admin): Outcome {
  const detail = `${actor}, with ${access} access${expiresAt ? ` until ${expiresAt}` : ""}.`;
  const isExpiring = expiresAt && !signedIn && Date.parse(expiresAt) < Date.now() + WEEK_MS;
  return isExpiring
    ? warning(detail, "Replace it in time: `postern token create NAME --admin read`, or `write`.")
    : ok(detail);
}
