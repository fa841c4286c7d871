import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const decodeValue = (value) => value.arrayValue?.values.map(decodeValue) ?? Object.values(value)[0];
const decodeAttributes = (list) => Object.fromEntries(list.map(({ key, value }) => [key, decodeValue(value)]));

export const isEntrySpan = ({ name }) => name === "hookcell.run" || name === "hookcell.decision";

/**
 * Starts an OTLP/JSON collector on loopback. `respond` receives a request's spans, and returns `"hang"` or the
 * response's `status`, `headers` and `body`. `spans` and `entrySpans` hold the spans of the requests that got 200.
 */
export async function startCollector(respond = () => ({})) {
  const collector = { respond, requests: [], spans: [], entrySpans: [], endpoint: "" };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const spans = body.resourceSpans.flatMap(({ resource, scopeSpans }) =>
      scopeSpans
        .flatMap((scope) => scope.spans)
        .map((span) => ({
          ...span,
          attributes: decodeAttributes(span.attributes),
          resource: decodeAttributes(resource.attributes),
        })),
    );
    collector.requests.push({ url: request.url, headers: request.headers, body, spans, receivedAt: Date.now() });
    const result = collector.respond(spans);
    if (result === "hang") return;
    const { status = 200, headers, body: responseBody = {} } = result;
    if (status === 200) {
      collector.spans.push(...spans);
      collector.entrySpans.push(...spans.filter(isEntrySpan));
    }
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(responseBody));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  collector.endpoint = `http://127.0.0.1:${server.address().port}`;
  return collector;
}
