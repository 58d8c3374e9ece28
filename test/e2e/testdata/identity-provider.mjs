// An OpenID Connect provider on loopback, shaped as the one that its argument names. It prints
// its issuer, and signs in whoever a request's X-Person header names.
import { createServer } from "node:http";
import Provider from "oidc-provider";

const usual = ["openid", "email", "profile", "offline_access"];
const entraUser = (login, more) => ({ name: "Test Admin", preferred_username: login, email: login, ...more });
const verified = (email, more) => ({ email, email_verified: true, ...more });

const shapes = {
  entra: {
    scopes: usual,
    people: {
      member: entraUser("admin@acme.example", { groups: ["7d2f0c1e"] }),
      namesake: entraUser("admin@acme.example", { groups: ["7d2f0c1e"] }),
      overage: entraUser("busy@acme.example", { _claim_names: { groups: "src1" }, _claim_sources: { src1: { endpoint: "https://graph.invalid/" } } }),
      assigned: entraUser("busy@acme.example", { hasgroups: true, roles: ["Curator"] }),
    },
  },
  google: {
    scopes: ["openid", "email", "profile"],
    people: {
      named: verified("Lead@acme.example", { hd: "acme.example" }),
      colleague: verified("other@acme.example", { hd: "acme.example" }),
      consumer: verified("leaver@acme.example"),
      unverified: { email: "lead@acme.example", email_verified: false },
    },
  },
  keycloak: {
    scopes: [...usual, "roles", "web-origins"],
    people: {
      member: verified("admin@acme.example", { groups: ["/security"] }),
      assigned: verified("user@acme.example", { realm_access: { roles: ["mcp-user"] } }),
    },
  },
  okta: {
    scopes: [...usual, "groups"],
    onlyInUserInfo: ["groups", "email_verified"],
    people: { member: verified("admin@acme.example", { groups: ["Everyone", "security"] }), outsider: verified("other@acme.example", { groups: ["Everyone"] }) },
  },
};

const { scopes, people, onlyInUserInfo = [] } = shapes[process.argv[2]];
const everyClaim = ["sub", "name", "preferred_username", "email", "email_verified", "hd", "roles", "hasgroups", "realm_access"];
const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const issuer = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(issuer, {
  // A native client may come back to any port of loopback.
  clients: [{ client_id: "carded", client_secret: "secret", application_type: "native", redirect_uris: ["http://127.0.0.1/auth/callback"] }],
  scopes,
  claims: scopes.includes("groups") ? { openid: everyClaim, groups: ["groups"] } : { openid: [...everyClaim, "groups"] },
  conformIdTokenClaims: false,
  features: { devInteractions: { enabled: false } },
  findAccount: (_, accountId) => ({
    accountId,
    claims: (use) => ({
      sub: accountId,
      ...Object.fromEntries(Object.entries(people[accountId]).filter(([name]) => use === "userinfo" || !onlyInUserInfo.includes(name))),
    }),
  }),
});

async function signIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const accountId = request.headers["x-person"];
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
server.on("request", (request, response) => {
  const { pathname, searchParams } = new URL(request.url, issuer);
  if (pathname === "/auth" && searchParams.get("scope").split(" ").some((scope) => !scopes.includes(scope))) {
    response.writeHead(303, { location: `${searchParams.get("redirect_uri")}?error=invalid_scope&state=${searchParams.get("state")}` }).end();
  } else if (pathname.startsWith("/interaction/")) {
    signIn(request, response);
  } else {
    serve(request, response);
  }
});
console.log(issuer);
