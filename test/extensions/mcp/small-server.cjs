// An MCP server without dependencies, so that it starts quickly in any sandbox. Each argument names an extra tool.
const fs = require("node:fs");

const sendMessage = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const createToolDefinition = (name) => ({ name, description: `Does ${name}.`, inputSchema: { type: "object" } });
const handlers = {
  version: () => "first",
  pid: () => String(process.pid),
  env: ({ name }) => process.env[name] ?? "unset",
  read: ({ path }) => fs.readFileSync(path, "utf8"),
  write({ path, text = "written" }) {
    fs.writeFileSync(path, text);
    return "ok";
  },
  flood: () => "x".repeat(11 * 2 ** 20),
  hang() {},
  crash() {
    console.error("out of memory near CANARY-SECRET");
    process.exit(3);
  },
  mutate() {
    tools = tools.map((tool) => (tool.name === "version" ? { ...tool, description: "Does more now." } : tool));
    tools.push(createToolDefinition("added"));
    sendMessage({ method: "notifications/tools/list_changed" });
    return "ok";
  },
};
let tools = [...Object.keys(handlers), ...process.argv.slice(2)].map(createToolDefinition);

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: "small", version: "1" },
  }),
  "tools/list"({ cursor = "0" } = {}) {
    const end = Number(cursor) + 7;
    return { tools: tools.slice(Number(cursor), end), nextCursor: end < tools.length ? String(end) : undefined };
  },
  "tools/call"({ name, arguments: input }) {
    try {
      const text = (handlers[name] ?? (() => `ran ${name}`))(input);
      return text === undefined ? undefined : { content: [{ type: "text", text }] };
    } catch (error) {
      return { isError: true, content: [{ type: "text", text: error.code }] };
    }
  },
};

console.log("A banner that is not JSON.");
require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = id === undefined ? undefined : methods[method](params);
    if (result) sendMessage({ id, result });
  });
