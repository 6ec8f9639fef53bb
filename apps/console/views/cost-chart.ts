import type { Project } from '../../../libs/shared/contract/describe-summary.ts';
import { dollars } from '../../../libs/shared/platform/text/dollars.ts';
import { type Child, h } from '../dom.ts';
import { note, section } from '../parts.ts';

/** The last stands for every other project. */
const COLOURS = 6;

interface Spent {
  name: string;
  day: string;
  costUsd: number;
}

const sum = (all: Spent[]): number => all.reduce((total, { costUsd }) => total + costUsd, 0);

/** A bar for each day in the browser's time zone, with a part for each project. `from` is the period's first hour. */
export function costChart(projects: Project[], from: number): Child {
  const spent = projects.flatMap(({ name, summaries }) =>
    summaries
      .flatMap(({ costByHour }) => costByHour.filter(({ at }) => Date.parse(at) >= from))
      .map(({ at, costUsd }) => ({ name, day: dayOf(at), costUsd })),
  );
  if (spent.length === 0) return null;

  const dearest = [...Map.groupBy(spent, ({ name }) => name)].sort(([, left], [, right]) => sum(right) - sum(left));
  const rest = dearest.length > COLOURS ? dearest.splice(COLOURS - 1) : [];
  if (rest.length > 0) dearest.push([`${rest.length} others`, rest.flatMap(([, all]) => all)]);

  const days = [...Map.groupBy(spent, ({ day }) => day)].sort(([left], [right]) => right.localeCompare(left));
  const most = Math.max(...days.map(([, all]) => sum(all)));
  const bars = days.map(([day, all]) => {
    const parts = dearest.map(([name, ofProject]) => ({ name, cost: sum(ofProject.filter((one) => one.day === day)) }));
    const label = parts.flatMap(({ name, cost }) => (cost > 0 ? `${name} ${dollars(cost)}` : [])).join(', ');

    let x = 0;
    const rects = parts.map(({ cost }, index) => {
      const width = (100 * cost) / most;
      x += width;
      return h(`rect.colour-${index}`, { x: `${x - width}%`, width: `${width}%`, height: '100%' });
    });
    return h(
      'li.day',
      { title: label },
      day,
      h('svg', { role: 'img', 'aria-label': label }, rects),
      h('span', {}, dollars(sum(all))),
    );
  });

  const legend = dearest.map(([name, all], index) =>
    h('span', {}, h(`span.colour-${index}`, { 'aria-hidden': 'true' }, '■ '), `${name} ${dollars(sum(all))}`),
  );
  return section('Cost by day', note(dollars(sum(spent))), h('ul.chart', {}, bars, h('li.legend', {}, legend)));
}

function dayOf(time: string): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
