import { rmSync } from 'node:fs';
import type { Home } from '../../../libs/shared/platform/home/home.ts';
import { readStateFile, writeStateFile } from '../../../libs/shared/platform/home/state-file.ts';
import {
  identify,
  isRunning,
  type ProcessIdentity,
  recogniseIdentity,
} from '../../../libs/shared/platform/processes/identity.ts';

/** How a service was started, so that `wakeful restart` can start its like. */
export interface Launch {
  /** The flags, where they were given. `config` is absolute. */
  port?: number;
  config?: string;
  /** systemd or launchd started it. */
  managed?: boolean;
  cwd: string;
  /** Which files it runs. An earlier release does not say. */
  build?: string;
  machine: string;
  /** The names of the variables that it uses and has. Never their values. */
  variables: string[];
}

export interface ServiceDetails {
  url: string;
  /** It was started by `wakeful watch` or an agent host, and stops when the last of those has ended. */
  transient: boolean;
  /** It is transient and has no client, and stays for durable watches. */
  staying?: boolean;
  /** A service of an earlier release does not say. */
  launch?: Launch;
}

export type LocalService = ServiceDetails & ProcessIdentity;

/** The service that is running on this home, if any. A file left by a dead service is ignored. */
export function findService(home: Home): LocalService | undefined {
  const service = lastService(home);
  return service && isRunning(service) ? service : undefined;
}

/** The service that is running, or else one that crashed. */
export function lastService(home: Home): LocalService | undefined {
  return readStateFile(home.service, (fields) => {
    const identity = recogniseIdentity(fields);
    const { url, transient, staying, launch } = fields;
    if (!identity || typeof url !== 'string') return undefined;
    return {
      ...identity,
      url,
      transient: transient === true,
      staying: staying === true,
      launch: recogniseLaunch(launch),
    };
  });
}

export function publishService(home: Home, service: ServiceDetails): void {
  writeStateFile(home.service, { ...service, ...identify(process.pid) });
}

/** A home that was replaced may hold another service's file, which stays. */
export function withdrawService(home: Home): void {
  if (findService(home)?.pid === process.pid) rmSync(home.service, { force: true });
}

function recogniseLaunch(value: unknown): Launch | undefined {
  const launch = value as Partial<Launch> | null | undefined;
  return typeof launch?.cwd === 'string' && Array.isArray(launch.variables) ? (launch as Launch) : undefined;
}
