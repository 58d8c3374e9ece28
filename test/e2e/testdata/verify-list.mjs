// Verifies a signed revocation list, and prints its payload.
// Usage: node verify-list.mjs JWS JWKS ISSUER AUDIENCE
import { createLocalJWKSet, jwtVerify } from "jose";

const [list, keys, issuer, audience] = process.argv.slice(2);
try {
  const { payload } = await jwtVerify(list, createLocalJWKSet(JSON.parse(keys)), {
    algorithms: ["EdDSA"],
    typ: "carded-revocations+jwt",
    issuer,
    audience,
    requiredClaims: ["iat", "exp", "sequence"],
  });
  console.log(JSON.stringify(payload));
} catch (error) {
  console.error(error.code);
  process.exitCode = 1;
}
