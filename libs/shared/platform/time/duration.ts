const UNITS = [
  [86_400, 'd'],
  [3_600, 'h'],
  [60, 'm'],
  [1, 's'],
] as const;

/** Such as `45s`, `4m 10s` or `3h`: the largest unit, and the next while the first is small. */
export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1_000));
  const index = UNITS.findIndex(([size]) => seconds >= size);
  const [first, second] = index === -1 ? [] : UNITS.slice(index);
  if (!first) return '0s';

  const whole = Math.floor(seconds / first[0]);
  const rest = second && whole < 10 ? Math.floor((seconds % first[0]) / second[0]) : 0;
  return `${whole}${first[1]}${rest > 0 ? ` ${rest}${second?.[1]}` : ''}`;
}

export function ago(time: string, now: number): string {
  return `${duration(now - Date.parse(time))} ago`;
}

/** The milliseconds in an age such as `30m`, `12h`, `7d` or `2w`. Undefined for any other text. */
export function parseAge(text: string): number | undefined {
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?)([a-z])$/.exec(text) ?? [];
  const seconds = { s: 1, m: 60, h: 3_600, d: 86_400, w: 604_800 }[unit];
  return seconds && Number(count) * seconds * 1_000;
}
