/** Returns a reply with one `Agent` call for each of `names`, which is also that subagent's prompt. */
export const createAgentCalls = (...names) => ({
  calls: names.map((name) => ({ tool: "Agent", input: { name, prompt: name } })),
});

/** Returns a model script that answers each thread from the list in `scripts` whose key is its first message. */
export function scriptAgents(scripts, getKey = ({ messages }) => messages[0].text) {
  const queues = new Map(Object.entries(scripts).map(([key, replies]) => [key, [...replies]]));
  return (request) => {
    const reply = queues.get(getKey(request))?.shift();
    if (reply === undefined) throw new Error(`The script of "${getKey(request)}" has no further reply.`);
    return typeof reply === "function" ? reply(request) : reply;
  };
}

/** Returns a function whose promise resolves once it has been called `count` times. */
export function createBarrier(count) {
  const { promise, resolve } = Promise.withResolvers();
  let callCount = 0;
  return () => {
    if (++callCount === count) resolve();
    return promise;
  };
}
