// A host on the official TypeScript SDK. It starts the command in its arguments,
// obeys one JSON order on each line of its input, and answers each with a line.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CreateMessageRequestSchema, ListRootsRequestSchema, ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "host", version: "1" }, { capabilities: { sampling: {}, roots: {} } });
client.setRequestHandler(CreateMessageRequestSchema, () => ({
  model: "none",
  role: "assistant",
  content: { type: "text", text: "sampled by the host" },
}));
client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///no/such/root" }] }));
let announce, changed;
client.setNotificationHandler(ToolListChangedNotificationSchema, () => announce?.());
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

async function list() {
  changed = new Promise((resolve) => (announce = resolve));
  return { tools: (await client.listTools()).tools.map((tool) => tool.name) };
}

async function obey(order) {
  if (order.call) {
    let progress = 0;
    const result = await client.callTool({ name: order.call, arguments: order.arguments }, undefined, { onprogress: () => progress++ });
    return { text: JSON.stringify(result.content), progress };
  }
  if (order.after_change) await changed;
  return list();
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await obey(JSON.parse(line)).catch((error) => ({ error: error.message }))));
}
await client.close();
