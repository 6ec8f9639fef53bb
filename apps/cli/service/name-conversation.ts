// A person names a conversation by its label or by the start of an id.

import { Failure } from '../../../libs/shared/platform/errors/failure.ts';

const MAX_CHOICES = 10;

interface Named {
  id: string;
  label?: string;
}

/** Those that fit in the closest way that any does. An adapter's id is its channel and the host's own id of the session. */
export function named<One extends Named & { channel: string }>(all: One[], name: string): One[] {
  const lower = name.toLowerCase();
  const ways: ((one: One) => boolean)[] = [
    ({ id }) => id === name,
    ({ id, label, channel }) => label === name || id === `${channel}-${name}`,
    ({ id, label, channel }) =>
      id.startsWith(name) || id.startsWith(`${channel}-${name}`) || Boolean(label?.toLowerCase().startsWith(lower)),
  ];
  return (name !== '' && ways.map((fits) => all.filter(fits)).find(({ length }) => length > 0)) || [];
}

/** Throws, with the choices, if they are not all one conversation. */
export function theOnly<One extends Named>(fitting: One[], what = 'fit that name. Name one'): One | undefined {
  const choices = [...new Map(fitting.map((one) => [one.id, nameOf(one)])).values()];
  if (choices.length <= 1) return fitting[0];

  const more = choices.length > MAX_CHOICES ? `; and ${choices.length - MAX_CHOICES} more` : '';
  throw new Failure(`${choices.length} conversations ${what}: ${choices.slice(0, MAX_CHOICES).join('; ')}${more}.`);
}

export function nameOf({ id, label }: Named): string {
  return label ? `${id} (${label})` : id;
}
