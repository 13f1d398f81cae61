import * as z from "zod";
import { byText } from "../../policies/by-text.ts";
import { headerNameSchema, headerValueSchema } from "../../upstream/credentials/index.ts";

/* The part of the document that says where Postern sends what it has seen. */

/** A collector that Postern posts to. Every entry of `export` is one, and is checked as one. */
export const destinationSchema = z.strictObject({
  url: z.string().min(1).describe("The URL to post to."),
  headers: byText(headerValueSchema, headerNameSchema)
    .optional()
    .describe("Sent with every request. Each value is text, or { secret: NAME }."),
});

const tracesSchema = destinationSchema
  .extend({
    sample: z.number().min(0).max(1).default(1).describe("The share of traces to send, from 0 to 1."),
  })
  .describe("An OpenTelemetry collector's OTLP/HTTP endpoint, which usually ends in /v1/traces.");

export const exportSchema = z
  .strictObject({
    traces: tracesSchema.optional(),
    audit: destinationSchema
      .describe("A collector that takes the audit log, as a JSON record a line.")
      .optional(),
  })
  .describe("Where to send what the gateway sees.");

export type DestinationConfig = z.output<typeof destinationSchema>;

/** The destinations that are set, each with its key under `export`. */
export function destinationsOf(config: z.output<typeof exportSchema> = {}): [string, DestinationConfig][] {
  return Object.entries(config).flatMap(([name, destination]) => (destination ? [[name, destination]] : []));
}
