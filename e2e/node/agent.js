// An official TypeScript client that a Go test drives: node agent.js URL REVISION.
// It prints the revision that it negotiated, then answers each line of standard input with one line of JSON.
import { createInterface } from "node:readline";

/** @typedef {{ name?: string, arguments?: Record<string, string> }} Order A tool call; with no name, a tool listing. */

const [url, revision] = process.argv.slice(2);
const identity = { name: "e2e", version: "1" };

async function connectWithSession() {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  return connect(new Client(identity), new StreamableHTTPClientTransport(new URL(url)));
}

async function connectWithNewest() {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const client = new Client(identity, { versionNegotiation: { mode: "auto" } });
  return connect(client, new StreamableHTTPClientTransport(new URL(url)));
}

/**
 * @template {{ connect(transport: Transport): Promise<void> }} Client
 * @template {{ protocolVersion?: string }} Transport
 * @param {Client} client
 * @param {Transport} transport
 */
async function connect(client, transport) {
  await client.connect(transport);
  console.log(JSON.stringify({ revision: transport.protocolVersion }));
  return client;
}

const client = await (revision === "2025-11-25" ? connectWithSession() : connectWithNewest());
for await (const line of createInterface({ input: process.stdin })) {
  /** @type {Order} */
  const order = JSON.parse(line);
  try {
    console.log(JSON.stringify(await (order.name ? client.callTool(order) : client.listTools())));
  } catch (error) {
    console.log(JSON.stringify({ failure: `${error} ${error.cause ?? ""}` }));
  }
}
await client.close();
