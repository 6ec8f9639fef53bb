import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Readable } from 'node:stream';
import type { SandboxRules } from '../../../libs/shared/contract/conversations.ts';
import { Refusal } from '../processes/refusal.ts';
import { spawnConfined } from './bubblewrap.ts';
import { planSandbox } from './plan-sandbox.ts';

/** Builds a sandbox with this process's PATH. Gives why that fails and the remedy, or undefined if it works. */
export async function whyNoSandbox(home: string, rules: SandboxRules = {}): Promise<string | undefined> {
  try {
    // A home that has not been made yet needs no hiding, and any other folder will do for the trial.
    const plan = await planSandbox([rules], undefined, existsSync(home) ? home : '/dev');
    if (!plan) throw new Error('No sandbox was planned.');

    const program = (first: string): string[] => ['bash', '-c', `${first}:`];
    const env = { PATH: process.env.PATH ?? '' };
    const { child, untilReady } = await spawnConfined(plan, {
      cwd: '/',
      env,
      stdio: ['pipe', 'pipe', 'pipe'],
      program,
    });
    await Promise.all([untilReady(child.stderr as Readable), once(child, 'exit')]);
    return undefined;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return error.message.replace(/ Nothing was run\.$/, '');
  }
}
