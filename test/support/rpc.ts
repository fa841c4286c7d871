/**
 * Creates a transport-independent app-server client. `answers` maps the methods of server requests to handlers; a
 * request with no handler stays pending. Pass each line from the server to `receive`.
 */
export function createRpcClient(write, answers = {}) {
  const received = [];
  const methods = new Map();
  const watchers = new Set();
  const sendMessage = (message) => write(`${JSON.stringify(message)}\n`);

  /** Resolves to the first past or future message that satisfies `predicate`. */
  function waitForMessage(predicate) {
    return new Promise((resolve) => {
      const checkReceived = () => {
        const found = received.find(predicate);
        if (found) watchers.delete(checkReceived);
        if (found) resolve(found);
      };
      watchers.add(checkReceived);
      checkReceived();
    });
  }

  /** Resolves to the whole response. */
  function sendRequest(method, params) {
    const id = `client-${methods.size}`;
    methods.set(id, method);
    sendMessage({ id, method, params });
    return waitForMessage((message) => message.id === id);
  }

  async function callMethod(method, params) {
    const { result, error } = await sendRequest(method, params);
    if (error) throw Object.assign(new Error(`${method}: ${error.message}`), error);
    return result;
  }

  const waitForParams = async (method, predicate = () => true) =>
    (await waitForMessage((message) => message.method === method && predicate(message.params))).params;
  const waitForTurnEnd = async (turn) =>
    (await waitForParams("turn/completed", (params) => params.turn.id === turn.id)).turn;
  const startTurn = (threadId, text, rest) =>
    callMethod("turn/start", { threadId, input: [{ type: "text", text }], ...rest });

  return {
    received,
    answers,
    write,
    send: sendMessage,
    waitForMessage,
    request: sendRequest,
    call: callMethod,
    waitForParams,
    waitForTurnEnd,
    startTurn,
    /** Returns the method of the request that has this `id`. */
    getRequestMethod: ({ id }) => methods.get(id),
    /** Returns the params of each received message with this `method`. */
    getAllParams: (method) => received.flatMap((message) => (message.method === method ? message.params : [])),
    async receive(line) {
      const message = JSON.parse(line);
      received.push(message);
      for (const checkReceived of watchers) checkReceived();
      const answer = "id" in message && answers[message.method];
      if (answer) sendMessage({ id: message.id, result: await answer(message.params) });
    },
    async initialize(capabilities = { experimentalApi: true }) {
      const result = await callMethod("initialize", { clientInfo: { name: "test", version: "1" }, capabilities });
      sendMessage({ method: "initialized" });
      return result;
    },
    startThread: async (params = {}) => (await callMethod("thread/start", params)).thread.id,
    /** Resolves to the turn once it has ended. */
    runTurn: async (threadId, text = "Go.", rest = {}) => waitForTurnEnd((await startTurn(threadId, text, rest)).turn),
    readTurns: async (threadId) => (await callMethod("thread/read", { threadId, includeTurns: true })).thread.turns,
  };
}
