// A Mac comes with no package tool, and not every Linux has one that works without root. micromamba is one program,
// which needs nothing installed.

import { createHash } from 'node:crypto';
import { chmodSync, readFileSync } from 'node:fs';

export interface Download {
  url: string;
  sha256: string;
}

const RELEASE = 'https://github.com/mamba-org/micromamba-releases/releases/download/2.5.0-1';

// Each checksum is that of bin/micromamba in conda-forge's package of this version, which the release republishes.
const BUILDS: Record<string, [name: string, sha256: string]> = {
  'darwin-arm64': ['osx-arm64', '1fb48de51d18d07b224ea2bf8d6b3b2e3262512affbcb7e8c0e3fe64b46f3e76'],
  'darwin-x64': ['osx-64', 'dc7e924d87d4c4c28bfa09e54c1115779099140c411a2766a8e617d8be285501'],
  'linux-arm64': ['linux-aarch64', '534dd24fb57a8b72a79b883d69b959d7f1c7958be9918be9ddd907a0ffdfdf0e'],
  'linux-x64': ['linux-64', 'dd9899873602972ae3b9ec02fc11b2fb1ab51f5eab5eacdf23ef385313f22491'],
};

export function pinnedMicromamba(
  platform: string = process.platform,
  arch: string = process.arch,
): Download | undefined {
  const build = BUILDS[`${platform}-${arch}`];
  return build && { url: `${RELEASE}/micromamba-${build[0]}`, sha256: build[1] };
}

/** Lets a downloaded file be run, unless it is not the one that was pinned. */
export function acceptDownload(file: string, { url, sha256 }: Download): void {
  const found = createHash('sha256').update(readFileSync(file)).digest('hex');
  if (found !== sha256) throw new Error(`${url} has the SHA-256 ${found} in place of ${sha256}, and was not run`);
  chmodSync(file, 0o700);
}
