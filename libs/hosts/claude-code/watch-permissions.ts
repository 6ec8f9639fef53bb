import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { GENERAL_PURPOSE, isGeneralPurposeRedefined } from './agent-types.ts';
import { Folders } from './folders.ts';
import { whyHooksAreOff } from './hooks-off.ts';
import { isInline, type Launch, readLaunch } from './launch.ts';
import type { Hook } from './plugin.ts';
import { deviceProfiles, policyDoubt } from './policy.ts';
import type { Layer } from './sandbox/layers.ts';
import { mapSandbox, type WatchSandbox } from './sandbox/map-sandbox.ts';
import { givenText, readGivenSettings, readSettingsFile, type Settings, settingsFiles } from './settings.ts';
import { type CommandTool, judge, type Rules, reasonToWithhold, type Verdict } from './shell-rules.ts';

/** Decides on watches by the settings that Claude Code may hold now. */
export class WatchPermissions {
  readonly #launch: Launch;
  readonly #startFolder: string;
  readonly #folders: Folders;
  /** An agent of a custom type may have been given no Bash, and nothing says so. */
  readonly #typesWithBash = new Set(['']);
  /** By path, each version of a file since Claude Code last reloaded it. It may still hold any of them. */
  readonly #versions = new Map<string, Map<string, Settings>>();
  /** Claude Code reads what its flags give only once. */
  #given: Settings[] | undefined;
  #hasRead = false;
  #blocksReads = false;

  constructor(launch: Launch, project: string, startFolder: string) {
    this.#launch = launch;
    this.#startFolder = startFolder;
    this.#folders = new Folders(project, launch.hasMadeWorktree);
    this.withheld();
  }

  /** Why there can be no watches, if there cannot. */
  withheld(): string | undefined {
    try {
      return reasonToWithhold(this.#rules());
    } catch (error) {
      return (error as Error).message;
    }
  }

  /** Why Claude Code runs none of the plugin's hooks, as far as its settings show. */
  whyHooksAreOff(): string | undefined {
    try {
      return whyHooksAreOff(
        this.#rules().settings,
        settingsFiles([], this.#folders).map(readSettingsFile),
        this.#given,
      );
    } catch {
      // Claude Code skips a file that it cannot read.
      return undefined;
    }
  }

  /** For every hook, before it is answered. */
  note(hook: Hook): void {
    const { hook_event_name: event } = hook;
    this.#folders.note(hook);
    if (event === 'PreToolUse' && hook.tool_name === 'Bash') this.#typesWithBash.add(hook.agent_type);

    // Any other hook for this event can keep the change from taking effect.
    if (event === 'ConfigChange' && !this.#everSeen().some(({ hooks }) => hooks?.ConfigChange?.length)) {
      this.#versions.set(hook.file_path, new Map());
    }
    // Reading the files records their versions.
    if (event === 'ConfigChange' || event === 'UserPromptSubmit') this.withheld();
  }

  judge(command: string, agentType: string, tool: CommandTool): Verdict | undefined {
    try {
      return this.#judge(command, agentType, tool);
    } catch (error) {
      // Claude Code lets a call through when its hook fails.
      return off((error as Error).message);
    }
  }

  /** The sandbox for a watch of an agent whose shell is in this folder. */
  sandbox(cwd: string): WatchSandbox {
    let rules: Rules;
    try {
      rules = this.#rules();
    } catch (error) {
      return { state: 'refused', reason: `${(error as Error).message}.` };
    }

    const { current: project, projects, configs, doubt } = this.#folders;
    return mapSandbox({
      layers: this.#layers(),
      launch: this.#launch,
      startFolder: this.#startFolder,
      project,
      projects: [...projects],
      configFolders: [...configs],
      cwd,
      blocksReads: this.#blocksReads,
      doubt: this.#launch.doubt ?? doubt ?? policyDoubt(rules.settings, deviceProfiles()),
    });
  }

  #layers(): Layer[] {
    const sourceOf = (path: string): Layer['source'] => {
      if (settingsFiles([], this.#folders).includes(path)) return 'managed';
      return basename(path) === 'settings.json' && this.#folders.configs.has(dirname(path)) ? 'user' : 'project';
    };

    const held = [...this.#versions].filter(([, versions]) => versions.size > 0);
    const files = held.map(([path, versions]) => ({
      source: sourceOf(path),
      path,
      versions: [...versions.values(), ...(existsSync(path) ? [] : [{}])],
    }));
    const flags = this.#launch.settings.map((given, index) => ({
      source: 'flag' as const,
      path: isInline(given) ? undefined : resolve(this.#startFolder, given),
      versions: this.#given?.slice(index, index + 1) ?? [],
    }));
    return [...files, ...flags];
  }

  #judge(command: string, agentType: string, tool: CommandTool): Verdict | undefined {
    const rules = this.#rules();
    const withheld = reasonToWithhold(rules);
    if (withheld) return off(withheld);

    if (!this.#hasBash(agentType)) {
      return {
        decision: 'deny',
        reason: 'Only an agent that has Bash may start a watch, or send it input. If you have it, use it once first.',
      };
    }

    const verdict = judge(command, rules, tool);
    if (verdict) return verdict;

    const doubt =
      this.#launch.doubt ??
      this.#folders.doubt ??
      policyDoubt(rules.settings, deviceProfiles()) ??
      this.#earlierObjection(command, rules, tool);
    return doubt ? { decision: 'ask', reason: doubt } : undefined;
  }

  #earlierObjection(command: string, now: Rules, tool: CommandTool): string | undefined {
    const earlier = { ...now, settings: this.#everSeen() };
    const objection = reasonToWithhold(earlier) ?? judge(command, earlier, tool)?.reason;
    return objection && `The settings have changed, and Claude Code may still hold the earlier ones: ${objection}`;
  }

  #hasBash(agentType: string): boolean {
    if (this.#typesWithBash.has(agentType)) return true;
    return (
      agentType === GENERAL_PURPOSE &&
      !this.#launch.agents.some((given) => givenText(given, this.#startFolder).includes(`"${GENERAL_PURPOSE}"`)) &&
      !isGeneralPurposeRedefined(this.#folders)
    );
  }

  /** Throws if a layer is unreadable. */
  #rules(): Rules {
    const launch = this.#launch;
    this.#given ??= launch.settings.map((given) => readGivenSettings(given, this.#startFolder));

    const inFiles = settingsFiles(launch.sources, this.#folders).map((path) => {
      const settings = readSettingsFile(path);
      // Until it reloads, Claude Code takes a new file for an empty one.
      const versions = this.#versions.get(path) ?? new Map<string, Settings>(this.#hasRead ? [['{}', {}]] : []);
      this.#versions.set(path, versions.set(JSON.stringify(settings), settings));
      return settings;
    });
    this.#hasRead = true;

    const settings = [...inFiles, ...this.#given];
    this.#blocksReads ||= settings.some(({ permissions }) => permissions?.blockReadsOutsideWorkingDirectories);
    return { launch, settings, env: process.env };
  }

  #everSeen(): Settings[] {
    return [...(this.#given ?? []), ...[...this.#versions.values()].flatMap((versions) => [...versions.values()])];
  }
}

/** What the settings files mean for the watches of a session that is started in this folder with no flags. */
export function watchSandboxIn(folder: string): WatchSandbox {
  return new WatchPermissions(readLaunch(['claude']), folder, folder).sandbox(folder);
}

function off(reason: string): Verdict {
  return { decision: 'deny', reason: `Watches are off: ${reason}.` };
}
