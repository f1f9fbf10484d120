// A host on the official TypeScript client. It prints a line of JSON for each thing that happens,
// and reads from its input the URL at which the person's browser came back.
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const [server, redirectUrl, clientMetadataUrl] = process.argv.slice(2);
const input = createInterface({ input: process.stdin });
const lines = input[Symbol.asyncIterator]();
const say = (value) => console.log(JSON.stringify(value));
const kept = {};

const authProvider = {
  redirectUrl,
  clientMetadataUrl,
  clientMetadata: { client_name: "Editor", redirect_uris: [redirectUrl] },
  state: () => "typescript",
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  discoveryState: () => kept.discovery,
  saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
  invalidateCredentials: (what) => void delete kept[what],
  redirectToAuthorization: (url) => say({ open: url.href }),
};

async function signingIn(transport, action) {
  try {
    return await action();
  } catch (error) {
    if (!(error instanceof UnauthorizedError)) throw error;
    await transport.finishAuth(new URL((await lines.next()).value).searchParams);
  }
}

let client, transport;
for (let isConnected = false; !isConnected; ) {
  client = new Client({ name: "editor", version: "1" });
  transport = new StreamableHTTPClientTransport(new URL(server), { authProvider });
  isConnected = await signingIn(transport, () => client.connect(transport).then(() => true));
}
say({ connected: true });

// Each further line is a list of tool calls to make at once.
for (let line; (line = (await lines.next()).value); ) {
  const callAll = () => Promise.all(JSON.parse(line).map((call) => client.callTool(call)));
  say({ results: (await signingIn(transport, callAll)) ?? (await callAll()) });
}
await client.close();
