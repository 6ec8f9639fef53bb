import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { AppServer, ListedHook } from './app-server.ts';
import type { Limits } from './turn-limits.ts';

/** What Codex holds its own shell to, apart from the sandbox. */
export interface ShellSettings {
  hasShell: boolean;
  hasNetworkProxy: boolean;
  hasEnvironmentPolicy: boolean;
  /** An organization's requirements may hold rules, which the app server does not show. */
  isManaged: boolean;
  /** Every command that Codex does not know to be safe needs an approval. */
  asksAlways: boolean;
  ruleFiles: string[];
  hooks: ListedHook[];
}

interface Config {
  layers: { name: { file?: string; dotCodexFolder?: string }; config: object; disabledReason?: string | null }[];
}

interface Features {
  data: { name: string; enabled: boolean }[];
}

const MAX_FEATURES = 1_000;

/** Asks the daemon, which has merged every layer of the config for this folder. */
export async function readShellSettings(server: AppServer, threadId: string, limits: Limits): Promise<ShellSettings> {
  const { cwd } = limits;
  const [{ layers }, features, { requirements }, hooks] = await Promise.all([
    server.request<Config>('config/read', { cwd, includeLayers: true }),
    server.request<Features>('experimentalFeature/list', { threadId, limit: MAX_FEATURES }),
    server.request<{ requirements: { network: object | null } | null }>('configRequirements/read'),
    server.listHooks(cwd),
  ]);
  const isOn = (feature: string): boolean => features.data.some(({ name, enabled }) => name === feature && enabled);
  const active = layers.filter(({ disabledReason }) => !disabledReason);

  return {
    hasShell: isOn('shell_tool'),
    hasNetworkProxy: isOn('network_proxy') || Boolean(requirements?.network),
    hasEnvironmentPolicy: active.some((layer) => 'shell_environment_policy' in layer.config),
    isManaged: requirements !== null,
    asksAlways: limits.approval_policy === 'untrusted',
    ruleFiles: active.flatMap(({ name: { file, dotCodexFolder = file && dirname(file) } }) =>
      dotCodexFolder ? rulesIn(join(dotCodexFolder, 'rules')) : [],
    ),
    hooks,
  };
}

function rulesIn(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith('.rules')).map((name) => join(folder, name));
}
