import { call } from './api.ts';

const SERVER_KEY = 'push-key';

export const canNotify: boolean = 'serviceWorker' in navigator && 'PushManager' in window;

async function pushManager(): Promise<PushManager> {
  await navigator.serviceWorker.register('/worker.ts', { type: 'module' });
  return (await navigator.serviceWorker.ready).pushManager;
}

/** Tells the host of this browser's subscription again, since a browser may have renewed it. True if there is one. */
export async function resubscribe(serverKey: string): Promise<boolean> {
  // One made for a host with other data takes none of this host's pushes.
  if (localStorage.getItem(SERVER_KEY) !== serverKey) await unsubscribe();

  const subscription = await (await pushManager()).getSubscription();
  if (subscription) await call('PUT', '/subscription', subscription.toJSON());
  return subscription !== null;
}

export async function subscribe(applicationServerKey: string): Promise<void> {
  if ((await Notification.requestPermission()) !== 'granted') {
    throw new Error("Notifications are blocked. Allow them in this site's settings.");
  }

  const subscription = await (await pushManager()).subscribe({ userVisibleOnly: true, applicationServerKey });
  localStorage.setItem(SERVER_KEY, applicationServerKey);
  await call('PUT', '/subscription', subscription.toJSON());
}

export async function unsubscribe(): Promise<void> {
  const subscription = await (await pushManager()).getSubscription();
  if (!subscription) return;

  await subscription.unsubscribe();
  await call('DELETE', '/subscription', subscription.toJSON());
}
