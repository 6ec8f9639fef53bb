import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { Failure, UnreadableState } from '../errors/failure.ts';
import { type Home, makePrivateFolder } from './home.ts';
import { createOnce } from './state-file.ts';

const MIN_SECRET_CHARS = 32;

/** The secret that a fleet shares, if this process was given one. */
export function sharedSecret(): string | undefined {
  const secret = process.env.WAKEFUL_SECRET || undefined;
  if (secret !== undefined && secret.length < MIN_SECRET_CHARS) {
    throw new Failure(
      `WAKEFUL_SECRET must be at least ${MIN_SECRET_CHARS} characters long. Make one with: openssl rand -hex 32`,
    );
  }
  return secret;
}

/** The shared secret, else the one in the home folder, which is made on first use. */
export function loadSecret(home: Home): string {
  return sharedSecret() ?? homeSecret(home);
}

function homeSecret(home: Home): string {
  if (!existsSync(home.secret)) {
    makePrivateFolder(home.folder);
    createOnce(home.secret, `${randomBytes(32).toString('hex')}\n`);
  }

  const secret = readFileSync(home.secret, 'utf8').trim();
  if (!/^[0-9a-f]{64}$/.test(secret))
    throw new UnreadableState(
      home.secret,
      undefined,
      `Restore it from a backup, or remove both it and ${home.redis} to start afresh.`,
    );
  if ((statSync(home.secret).mode & 0o077) !== 0) {
    throw new Failure(`Other users have access to ${home.secret}. Run chmod 600 on it.`);
  }
  return secret;
}
