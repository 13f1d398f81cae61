import { setTimeout } from "node:timers/promises";
import { EXIT, Failure } from "../failure.ts";
import { Api } from "../gateway/api.ts";

/** A new host name needs time for its DNS record and certificate. */
const PATIENCE_MS = 180_000;
const RETRY_MS = 3000;
const ANSWER_MS = 30_000;

/** Waits until the edge and control Workers answer and, if there is a token to ask with, until they reach Postgres. Gives warnings. */
export async function checkHealth(
  origin: string,
  adminToken: string | undefined,
  patienceMs = PATIENCE_MS,
): Promise<string[]> {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    try {
      return await probe(origin, adminToken);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (Date.now() >= deadline) {
        throw new Failure(
          `The Workers are deployed, but not healthy. ${error.message} Run \`postern doctor --url ${origin}\`.`,
          EXIT.unavailable,
        );
      }
      await setTimeout(RETRY_MS);
    }
  }
}

async function probe(origin: string, adminToken: string | undefined): Promise<string[]> {
  await new Api(origin, "none", "/healthz").within(ANSWER_MS).send("GET");
  const unchecked = "so the Workers' connection to Postgres was not checked.";
  if (adminToken === undefined) return [`POSTERN_ADMIN_TOKEN is not set, ${unchecked}`];
  try {
    await new Api(origin, adminToken).within(ANSWER_MS).at("tenants").send("GET");
    return [];
  } catch (error) {
    const refused = error instanceof Failure && error.exitCode === EXIT.unauthorized;
    if (refused)
      return [
        `The gateway keeps its operator's token, and this POSTERN_ADMIN_TOKEN is another, ${unchecked}`,
      ];
    throw error;
  }
}
