import { Command } from "commander";
import type { Person, Token, Written } from "../../api/types.ts";
import { type Api, Refusal, WAIT } from "../gateway/api.ts";
import { connect } from "../gateway/connect.ts";
import { type GatewayOptions, gatewayCommand } from "../options.ts";
import { listing, progress, report, table, warn } from "../terminal.ts";

const HEADING = ["SUBJECT", "NAME", "TEAMS", "CLIENTS", "ACCOUNTS", "STATE"];

function rowOf({ subject, name = "-", teams, clients, accounts, blocked }: Person): (string | number)[] {
  const upstreams = accounts.map(({ upstream }) => upstream);
  return [
    subject,
    name,
    teams.join(",") || "-",
    clients.length,
    upstreams.join(",") || "-",
    blocked ? "blocked" : "active",
  ];
}

const list = gatewayCommand("list")
  .description("List those who have signed in or are blocked.")
  .action(async (options: GatewayOptions) => {
    const { api } = await connect(options);
    const items = await api.at("people").list<Person>();
    report(options, { items }, listing("people", HEADING, items.map(rowOf)));
  });

const show = gatewayCommand("show")
  .description("Show a person, and the clients that they are signed in to.")
  .argument("<subject>")
  .action(async (subject: string, options: GatewayOptions) => {
    const { api } = await connect(options);
    const person = await api.at("people", subject).send<Person>("GET");
    const rows = person.clients.map(({ name, servers, signedInAt, expiresAt }) => [
      name,
      servers?.join(",") ?? "all",
      signedInAt,
      expiresAt,
    ]);
    report(options, person, [
      ...table(HEADING, [rowOf(person)]),
      "",
      ...listing("clients", ["CLIENT", "SERVERS", "SINCE", "UNTIL"], rows),
    ]);
  });

/** Whether the subject has signed in, is blocked, or was issued a token. */
async function isKnown(api: Api, subject: string): Promise<boolean> {
  try {
    await api.at("people", subject).send<Person>("GET");
    return true;
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 404)) throw error;
    return (await api.at("tokens").list<Token>()).some((token) => token.subject === subject);
  }
}

/** A command that makes one write about a subject, and waits until it is published. */
function change(name: string, done: string, method: string, ...path: string[]): Command {
  return gatewayCommand(name)
    .argument("<subject>")
    .action(async (subject: string, options: GatewayOptions) => {
      const { api } = await connect(options);
      const known = await isKnown(api, subject);
      const written = await progress("Publishing", () =>
        api.at("people", subject, ...path).send<Written>(method, { query: WAIT }),
      );
      // Only a warning, since someone who brings an issuer's own tokens is never recorded.
      if (!known)
        warn([
          `Nobody has signed in or been given a token as ${subject}. Check the subject in \`postern people list\`.`,
        ]);
      report(options, written, [`${done} ${subject}.`]);
    });
}

export const peopleCommand = new Command("people")
  .description("List, block and erase the people who sign in.")
  .addCommand(list)
  .addCommand(show)
  .addCommand(
    change("block", "Blocked", "PUT", "block").description(
      "Refuse every token of a subject, and end their sign-ins.",
    ),
  )
  .addCommand(change("unblock", "Unblocked", "DELETE", "block").description("Lift a block."))
  .addCommand(change("erase", "Erased", "DELETE").description("Erase a person's sign-ins and accounts."));
