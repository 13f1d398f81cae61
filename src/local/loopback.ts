import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf } from "../platform/log.ts";
import { UserError } from "./user-error.ts";

export const LOOPBACK = "127.0.0.1";

export interface Listener {
  port: number;
  origin: string;
  /** Drops open connections too. */
  close(): Promise<void>;
}

/** Serves HTTP to this machine only. Port 0 takes any free port. */
export async function listen(handler: RequestListener, wanted = 0): Promise<Listener> {
  // Never closing an idle connection spares callers the race between that close and their next request.
  const server = createServer({ keepAliveTimeout: 0 }, handler).listen(wanted, LOOPBACK);
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  return {
    port,
    origin: `http://${LOOPBACK}:${port}`,
    async close(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

/** Holds the public port, and answers 503 on it, until the Workers are ready to take it over. */
export function reservePort(port: number): Promise<Listener> {
  return listenOnChosenPort((_request, response) => {
    response.writeHead(503, { "Retry-After": "1", Connection: "close" }).end("Postern is starting.\n");
  }, port);
}

/** Listens on the port that `--port` names, or tells the user why it cannot. */
export async function listenOnChosenPort(handler: RequestListener, port: number): Promise<Listener> {
  try {
    return await listen(handler, port);
  } catch (error) {
    const taken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    const problem = taken ? "is already in use" : `cannot be opened (${messageOf(error)})`;
    throw new UserError(`Port ${port} ${problem}. Choose another with --port.`);
  }
}
