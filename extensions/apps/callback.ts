import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export interface CallbackListener extends Disposable {
  readonly url: string;
  /** Resolves to the query of the first request that has the expected `state`. */
  readonly query: Promise<URLSearchParams>;
}

/** Listens on loopback for the browser's redirect (RFC 8252). A `port` of 0 selects a free one. */
export async function listenForCallback(port: number, state: string): Promise<CallbackListener> {
  const { promise: query, resolve } = Promise.withResolvers<URLSearchParams>();
  const server = createServer((request, response) => {
    const params = URL.parse(request.url ?? "", "http://127.0.0.1")?.searchParams;
    response.setHeader("content-type", "text/plain");
    if (params?.get("state") !== state) response.writeHead(400).end("This is not the pending login.");
    else response.once("close", () => resolve(params)).end("Return to the terminal for the result of the login.");
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`,
    query,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
