import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { cleanUp } from "./clean-up.ts";
import { sessionHandler } from "./session-handler.ts";
import { startFetchUpstream } from "./upstreams.ts";

/** The package's own launcher listens on every interface, so its server is mounted here on loopback instead. */
export function startEverything() {
  return startFetchUpstream(
    sessionHandler(() => {
      const { server, cleanup } = createServer();
      cleanUp(() => cleanup(server.server.transport?.sessionId));
      return server;
    }),
  );
}
