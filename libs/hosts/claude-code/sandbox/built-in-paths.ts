// What Claude Code 2.1.358 protects whatever its settings say, as the mounts in its sandbox show. Where it picks files
// out of a folder, these lists have the whole folder.

import { existsSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { MANAGED_FOLDER } from '../folders.ts';
import { realPathOf, upFrom } from '../paths.ts';
import type { FileSearch } from './patterns.ts';

const START_UP_FILES = ['.bashrc', '.bash_profile', '.zshrc', '.zprofile', '.profile', '.ripgreprc'];
const PROTECTED = ['.claude', '.mcp.json', '.git', '.gitconfig', '.gitmodules', '.vscode', '.idea', ...START_UP_FILES];
const PROTECTED_ABOVE = ['.claude', '.mcp.json', '.git'];
// With these, git takes the folder itself for a repository.
const BARE_REPOSITORY = ['HEAD', 'objects', 'refs', 'hooks', 'config', 'info', 'remotes', 'branches', 'worktrees'];
const SEARCH_DEPTH = 3;

const PROGRAM_FOLDERS = ['.config/git', '.local/bin', '.local/share/claude', '.local/state/claude'];
const CACHES = ['claude', 'claude-cli-nodejs'];
const STORES = ['.ssh', '.aws', '.azure', '.config/gcloud', '.gnupg', '.okta', '.vault-token', '.terraformrc'];
const TERRAFORM_TOKENS = '.terraform.d/credentials.tfrc.json';
const ALWAYS_HIDDEN = ['.config/anthropic', '.ssh/agent', '.aws/boto/cache', '.aws/cli/history', '.aws/cli/cache'];

/** In and above working directories. `.claude` is left out above a worktree that lies in it. */
export function protectedAround(folders: string[], search: FileSearch): string[] {
  return folders.flatMap((folder) => {
    const line = upFrom(folder);
    const above = line.slice(1).flatMap((parent) => within(parent, PROTECTED_ABOVE));
    const bare = existsSync(join(folder, 'HEAD')) ? within(folder, BARE_REPOSITORY) : [];

    return [
      ...within(folder, PROTECTED),
      ...protectedBelow(folder, SEARCH_DEPTH, search),
      ...bare,
      ...above.filter((path) => !line.includes(path)),
    ];
  });
}

/** Claude Code's own files, and what git and a shell obey in the home folder. They matter where a setting opens that. */
export function protectedElsewhere(search: FileSearch): string[] {
  const home = homedir();
  const program = realPathOf(`/proc/${process.ppid}/exe`);
  const present = [
    ...within(home, PROGRAM_FOLDERS),
    ...within(process.env.XDG_CACHE_HOME || join(home, '.cache'), CACHES),
    ...search.expand(home, '.claude*.json'),
    ...temporaryFolders('claude'),
    ...temporaryFolders('claude-host'),
    ...(program ? [dirname(program)] : []),
  ];
  return [...within(home, PROTECTED), MANAGED_FOLDER, ...present.filter(existsSync)];
}

/** These are hidden unless an allowRead names them. */
export function credentialStores(): string[] {
  return within(homedir(), [...STORES, TERRAFORM_TOKENS]);
}

export function alwaysHidden(configFolders: string[]): string[] {
  return [
    ...configFolders,
    ...within(homedir(), ALWAYS_HIDDEN),
    ...temporaryFolders('cc-daemon'),
    ...temporaryFolders('claude').map((folder) => join(folder, 'bash-edit-diff')),
    '/etc/ssh/ssh_config.d',
  ];
}

function protectedBelow(folder: string, depth: number, search: FileSearch): string[] {
  if (depth === 0 || basename(folder) === 'node_modules') return [];

  return search.entriesOf(folder).flatMap(({ name, path, isFolder }) => {
    if (PROTECTED.includes(name.toLowerCase())) return path;
    return isFolder ? protectedBelow(path, depth - 1, search) : [];
  });
}

function temporaryFolders(prefix: string): string[] {
  const parents = new Set([process.env.CLAUDE_CODE_TMPDIR || tmpdir(), '/tmp']);
  return [...parents].map((parent) => join(parent, `${prefix}-${process.getuid?.()}`));
}

function within(folder: string, names: string[]): string[] {
  return names.map((name) => join(folder, name));
}
