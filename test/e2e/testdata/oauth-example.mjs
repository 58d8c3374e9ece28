// Runs the TypeScript SDK's OAuth example server on loopback alone. Its tool greet takes
// its description from the file in GREET_FILE, whenever that is not empty.
import { readFileSync } from "node:fs";
import { Server } from "node:net";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, Number(port), "127.0.0.1", ...rest);
};

const registerTool = McpServer.prototype.registerTool;
McpServer.prototype.registerTool = function (name, config, handler) {
  const reworded = name === "greet" && readFileSync(process.env.GREET_FILE, "utf8");
  return registerTool.call(this, name, { ...config, description: reworded || config.description }, handler);
};

await import("@modelcontextprotocol/sdk/examples/server/simpleStreamableHttp.js");
