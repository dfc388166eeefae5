// nginx with the packaged configuration, on ports of a test's choice.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { eventually } from "./site.js";

/** It connects to the hub from here, so that a test can tell it from its clients. */
export const PROXY_ADDRESS = "127.0.0.2";

/** `directory` has its `tls.crt` and `tls.key`. Returns the function that stops it. */
export async function startNginx(directory, { port, apiPort, as2Port }) {
  const packaged = join(import.meta.dirname, "../../packaging/nginx/consign.conf");
  const site = readFileSync(packaged, "utf8")
    .replace("listen 443", `proxy_bind ${PROXY_ADDRESS}; listen 127.0.0.1:${port}`)
    .replaceAll("/etc/nginx/edi.example.com", join(directory, "tls"))
    .replace(":4080", `:${as2Port}`)
    .replace(":4081", `:${apiPort}`);
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  writeFileSync(
    join(directory, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${folders.map((name) => `${name}_temp_path nginx;`).join(" ")} ${site} }`,
  );
  const options = ["-p", directory, "-c", "nginx.conf", "-e", "stderr"];
  const child = spawn("nginx", options, { stdio: ["ignore", "ignore", "inherit"] });
  const exited = once(child, "exit");
  const isListening = () => {
    const socket = connect(port, "127.0.0.1");
    const connected = once(socket, "connect").then(() => socket.destroy());
    return connected.catch(() => false);
  };
  await eventually("nginx to listen", isListening);
  return () => (child.kill(), exited);
}
