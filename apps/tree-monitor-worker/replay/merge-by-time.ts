/** Items in order of time, from a file that is opened only when its time comes. */
export interface LaterSource<Item> {
  startsAt: number;
  open(): Iterator<Item>;
}

/** Merges a session with its sub-agents. At equal times, the source that began first goes first. */
export function* mergeByTime<Item extends { at: number }>(
  first: Iterator<Item>,
  later: LaterSource<Item>[],
): Generator<Item> {
  const streams: { item: Item; rest: Iterator<Item> }[] = [];
  const begin = (rest: Iterator<Item>): void => {
    const { done, value } = rest.next();
    if (!done) streams.push({ item: value, rest });
  };
  const unopened = later.toSorted((left, right) => left.startsAt - right.startsAt);

  try {
    begin(first);
    while (streams.length + unopened.length > 0) {
      const stream = streams.reduce((best, one) => (best && best.item.at <= one.item.at ? best : one), streams[0]);
      const source = (unopened[0]?.startsAt ?? Infinity) < (stream?.item.at ?? Infinity) && unopened.shift();
      if (source) begin(source.open());
      if (source || !stream) continue;

      yield stream.item;
      const { done, value } = stream.rest.next();
      if (done) streams.splice(streams.indexOf(stream), 1);
      else stream.item = value;
    }
  } finally {
    for (const { rest } of streams) rest.return?.();
  }
}
