import type { PushMessage } from '../../src/view.ts';

declare const self: ServiceWorkerGlobalScope;

self.addEventListener('push', (event) => {
  if (!event.data) return;

  const { threadId, title, body }: PushMessage = event.data.json();
  event.waitUntil(self.registration.showNotification(title, { body, data: threadId }));
});

self.addEventListener('notificationclick', (event) => {
  event.notification.close();
  event.waitUntil(self.clients.openWindow(`/#${event.notification.data}`));
});
