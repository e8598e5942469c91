// Lets the Python tests drive the official MCP client: node bridge.js SERVER [ARGUMENT...].
//
// Each line of input is {id, name, arguments} for a call, or {cancel: id}. The first line of output describes the
// server, and each later one is {id, result} or {id, error}.
"use strict";

const readline = require("node:readline");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

// The tests have a deadline of their own.
const timeout = 3600 * 1000;

function print(message) {
  process.stdout.write(JSON.stringify(message) + "\n");
}

async function main([command, ...args]) {
  const { NODE_PATH: _, ...env } = process.env;
  const transport = new StdioClientTransport({ command, args, env });
  const client = new Client({ name: "postern-tests", version: "1" });
  client.onerror = (error) => print({ fault: String(error) });
  await client.connect(transport, { timeout });
  await client.ping();
  const { tools } = await client.listTools();
  print({ pid: transport.pid, server: client.getServerVersion(), instructions: client.getInstructions(), tools });

  const open = new Map();
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { id, cancel, ...call } = JSON.parse(line);
    if (cancel !== undefined) {
      open.get(cancel).abort("cancelled by the test");
      continue;
    }
    open.set(id, new AbortController());
    client.callTool(call, undefined, { timeout, signal: open.get(id).signal }).then(
      (result) => print({ id, result }),
      (error) => print({ id, error: { code: error.code, message: error.message } }),
    );
  }
  await client.close();
}

main(process.argv.slice(2));
