// A real OpenID provider with TLS, whose keys a test can change and which it can stop.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

export const CLIENT = { client_id: "consign", client_secret: "the secret of a test: 100%+" };

// The provider's own page loads fonts from the internet.
const LOGIN_PAGE = `<!doctype html><html lang="en"><title>Provider</title><link rel="icon" href="data:,">
  <form method="post"><label>Account <input name="account"></label><button>Continue</button></form>`;

/** `groups` has each account's groups. As the standard says, it gives them only at `userinfo`. */
export async function startProvider({ port, tls, redirectUrl, groups }) {
  const issuer = `https://127.0.0.1:${port}`;
  let provider, server;

  function changeKeys(algorithm) {
    const { privateKey } =
      algorithm === "ES256"
        ? generateKeyPairSync("ec", { namedCurve: "P-256" })
        : generateKeyPairSync("rsa", { modulusLength: 2048 });
    provider = new Provider(issuer, {
      clients: [
        { ...CLIENT, redirect_uris: [redirectUrl], id_token_signed_response_alg: algorithm },
      ],
      jwks: { keys: [{ ...privateKey.export({ format: "jwk" }), kid: randomUUID() }] },
      pkce: { required: () => true },
      claims: { openid: ["sub"], profile: ["preferred_username"], groups: ["groups"] },
      cookies: { keys: [randomUUID()] },
      features: { devInteractions: { enabled: false } },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_, name) => ({
        accountId: name,
        claims: () => ({ sub: name, preferred_username: name, groups: groups[name] }),
      }),
    });
  }

  async function interact(request, response) {
    if (request.method === "GET")
      return response.writeHead(200, { "Content-Type": "text/html" }).end(LOGIN_PAGE);
    const accountId = new URLSearchParams(await text(request)).get("account");
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  }

  async function start() {
    server = createServer(tls, (request, response) =>
      (request.url.startsWith("/interaction/") ? interact : provider.callback())(request, response),
    );
    await once(server.listen(port, "127.0.0.1"), "listening");
  }

  async function stop() {
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  }

  changeKeys("RS256");
  await start();
  return { issuer, changeKeys, start, stop };
}
