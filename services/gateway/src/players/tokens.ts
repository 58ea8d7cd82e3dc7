import { createPublicKey, type KeyObject, subtle } from 'node:crypto';
import { Claims, CloseCode, checker, Refusal, type Settings } from '@earshot/protocol';
import { type CryptoKey, createRemoteJWKSet, errors, type JWTVerifyGetKey, jwtVerify } from 'jose';

const PUBLIC_KEY_ALGORITHMS = [
  'RS256',
  'RS384',
  'RS512',
  'PS256',
  'PS384',
  'PS512',
  'ES256',
  'ES384',
  'ES512',
  'EdDSA',
  'Ed25519',
];
const checkClaims = checker(Claims);

/** A refusal that, at `hello`, also ends the connection. */
export class Dismissal extends Refusal {
  readonly closeCode: CloseCode;

  constructor(closeCode: CloseCode, message: string) {
    super(closeCode === CloseCode.unavailable ? 'unavailable' : 'forbidden', message);
    this.closeCode = closeCode;
  }
}

export type VerifyToken = (token: string) => Promise<Claims>;

/** The secret verifies HS256 alone and public keys never do, so a token cannot choose to be checked the wrong way. */
export async function tokenVerifier({
  secret,
  publicKey,
  jwksUrl,
  issuer,
  audience,
}: Settings['tokens']): Promise<VerifyToken> {
  const hmacKey = secret ? await importSecret(secret) : undefined;
  const fixedKey = publicKey ? importPublicKey(publicKey) : undefined;
  const keySet = jwksUrl ? fetchedKeys(jwksUrl) : undefined;
  const algorithms = [...(hmacKey ? ['HS256'] : []), ...(fixedKey || keySet ? PUBLIC_KEY_ALGORITHMS : [])];
  if (algorithms.length === 0)
    throw new Refusal('bad_request', 'set tokens.secret, tokens.publicKey or tokens.jwksUrl');

  const keyFor: JWTVerifyGetKey = (header, token) => {
    if (header.alg === 'HS256') return hmacKey!;
    return keySet && (header.kid || !fixedKey) ? keySet(header, token) : fixedKey!;
  };
  return async (token) => {
    try {
      const claims = checkClaims((await jwtVerify(token, keyFor, { algorithms, issuer, audience })).payload);
      if (!claims.sub.isWellFormed()) throw new Error('sub holds a lone surrogate');
      return claims;
    } catch (error) {
      if (error instanceof Dismissal) throw error;
      if (error instanceof errors.JWTExpired) throw new Dismissal(CloseCode.tokenExpired, 'the token has expired');
      throw new Dismissal(CloseCode.badToken, `bad token: ${(error as Error).message.slice(0, 200)}`);
    }
  };
}

function importSecret(secret: string): Promise<CryptoKey> {
  return subtle.importKey('raw', Buffer.from(secret), { name: 'HMAC', hash: 'SHA-256' }, false, ['verify']);
}

function importPublicKey(pem: string): KeyObject {
  try {
    return createPublicKey(pem);
  } catch {
    throw new Refusal('bad_request', 'tokens.publicKey is not a public key in PEM form');
  }
}

/** A key server that is down says nothing about the token, so the client is told to try again. */
function fetchedKeys(url: string): JWTVerifyGetKey {
  const keySet = createRemoteJWKSet(new URL(url), { timeoutDuration: 2500, cooldownDuration: 5000 });
  return (header, token) =>
    keySet(header, token).catch((error) => {
      if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys) throw error;
      throw new Dismissal(CloseCode.unavailable, 'the public keys could not be fetched');
    });
}
