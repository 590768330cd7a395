// Runs the `emulate` Slack server on loopback, prints where it is, and ends when stdin closes.
import { once } from "node:events";
import { createServer } from "node:net";
import { createEmulator } from "emulate";

const probe = createServer().listen(0, "127.0.0.1");
await once(probe, "listening");
const { port } = probe.address();
await new Promise((closed) => probe.close(closed));

const token = "xoxb-emulated";
const scopes = process.argv.slice(2);
const slack = { users: [{ name: "ann" }], tokens: [{ token, user: "ann", scopes }] };
await createEmulator({ service: "slack", port, hostname: "127.0.0.1", seed: { slack } });
console.log(JSON.stringify({ url: `http://127.0.0.1:${port}`, token }));
process.stdin.on("end", () => process.exit()).resume();
