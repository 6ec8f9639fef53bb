const TOKEN = 'token';

export class SignedOut extends Error {}

/** Takes the token from the sign-in link, and out of the address bar. */
export function signInFromLink(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get(TOKEN);
  if (token === null) return;

  localStorage.setItem(TOKEN, token);
  history.replaceState(null, '', '/');
}

/** The drafts go too. */
export function signOut(): void {
  localStorage.clear();
}

/** A refusal is thrown, with the host's own words. */
export async function call(method: string, path: string, body?: object, signal?: AbortSignal): Promise<Response> {
  const token = localStorage.getItem(TOKEN) ?? '';
  if (!/^[\w-]+$/.test(token)) throw new SignedOut();

  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const response = await fetch(`/api${path}`, {
    method,
    headers,
    body: JSON.stringify(body),
    signal,
    cache: 'no-store',
  }).catch(() => {
    throw new Error('The chat host is out of reach.');
  });

  if (response.status === 401) throw new SignedOut();
  if (!response.ok) throw new Error(await response.text());
  return response;
}
