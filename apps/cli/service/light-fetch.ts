import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { ClientOptions } from '../../../libs/client/index.ts';

/** For plain HTTP from a command that is soon over. Loading Node's own `fetch` takes longer than all the rest of it. */
export const lightFetch: NonNullable<ClientOptions['fetch']> = (url, { method, headers, body, signal }) =>
  new Promise((resolve, reject) => {
    const asking = request(url, { method, headers, signal }, (response) =>
      resolve({ status: response.statusCode ?? 0, text: () => text(response) }),
    );
    asking.on('error', reject).end(body);
  });
