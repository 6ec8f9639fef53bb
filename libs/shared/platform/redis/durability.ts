import type { Store } from '../store/store.ts';

/** The settings of an outside Redis that would weaken a promise. It uses INFO, since hosted ones refuse CONFIG. */
export async function durabilityWarnings(store: Store): Promise<string[]> {
  const info = await store.call<string>('INFO');
  const warnings: string[] = [];

  if (/^aof_enabled:0/m.test(info)) {
    warnings.push('Redis keeps no append-only file, so a restart of it can repeat or lose wakes. Set appendonly yes.');
  }
  if (/^maxmemory_policy:(?!noeviction)/m.test(info)) {
    warnings.push('Redis may evict keys, which would lose watches and claims. Set maxmemory-policy noeviction.');
  }
  return warnings;
}
