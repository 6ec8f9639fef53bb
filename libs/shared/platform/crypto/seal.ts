import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { UnreadableState } from '../errors/failure.ts';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
// To ask for random bytes costs as much as the rest of sealing a short value.
const NONCES_AT_ONCE = 256;

/** Where a sealed value belongs, and what it holds. It opens nowhere else. */
export type Place<Content> = string & { readonly content?: Content };

/**
 * Encrypts values that pass through Redis. Each is bound to its place, such as one batch of one watch, so that it
 * cannot be read, forged or moved by someone who has only Redis.
 */
export class Seal {
  readonly #key: Buffer;

  constructor(key: Buffer) {
    this.#key = key;
  }

  /** What this seals can never be opened once the process has ended. */
  static inMemory(): Seal {
    return new Seal(randomBytes(32));
  }

  close<T>(place: Place<T>, value: T): string {
    return this.closeBytes(place, Buffer.from(JSON.stringify(value))).toString('base64url');
  }

  /** Undefined if it was sealed under another key or for another place, or has been changed. */
  open<T>(place: Place<T>, sealed: string): T | undefined {
    const plain = this.openBytes(place, Buffer.from(sealed, 'base64url'));
    return plain && JSON.parse(plain.toString('utf8'));
  }

  closeBytes(place: string, plain: Buffer): Buffer {
    const nonce = nextNonce();
    const cipher = createCipheriv(CIPHER, this.#keyFor(place), nonce);
    return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  openBytes(place: string, bytes: Buffer): Buffer | undefined {
    if (bytes.length < NONCE_BYTES + TAG_BYTES) return undefined;

    const decipher = createDecipheriv(CIPHER, this.#keyFor(place), bytes.subarray(0, NONCE_BYTES));
    const plain = decipher.setAuthTag(bytes.subarray(-TAG_BYTES)).update(bytes.subarray(NONCE_BYTES, -TAG_BYTES));
    try {
      decipher.final();
    } catch {
      return undefined;
    }
    return plain;
  }

  /** The key of another seal, to hand to a thread or process that may open nothing else. */
  deriveKey(purpose: string): Buffer {
    return this.#keyFor(`key/${purpose}`);
  }

  /** For what was sealed under a key that cannot have changed, so that only damage keeps it shut. */
  mustOpen<T>(place: Place<T>, sealed: string): T {
    const value = this.open(place, sealed);
    if (value === undefined) throw new UnreadableState(`The sealed value ${place} in Redis`);
    return value;
  }

  // Random nonces are safe for about four billion messages under one key, which a busy fleet would pass.
  #keyFor(place: string): Buffer {
    return createHmac('sha256', this.#key).update(place).digest();
  }
}

let unusedNonces = Buffer.alloc(0);

function nextNonce(): Buffer {
  if (unusedNonces.length === 0) unusedNonces = randomBytes(NONCE_BYTES * NONCES_AT_ONCE);

  const nonce = unusedNonces.subarray(0, NONCE_BYTES);
  unusedNonces = unusedNonces.subarray(NONCE_BYTES);
  return nonce;
}
