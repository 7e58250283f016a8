// Starts `kubefan mcp`, makes the calls that CALLS lists, and prints the tools and the results as JSON.

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, ...args] = JSON.parse(process.env.COMMAND);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const { tools } = await client.listTools();
const results = [];
for (const [name, input] of JSON.parse(process.env.CALLS)) {
  const result = await client.callTool({ name, arguments: input }).catch((error) => ({ isError: true, content: [{ text: error.message }] }));
  results.push({ isError: Boolean(result.isError), text: result.content[0].text });
}
console.log(JSON.stringify({ tools, results }));
await client.close();
