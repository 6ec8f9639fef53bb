import { z } from 'zod';
import type { Backend } from '../../../libs/shared/backend/backend.ts';
import {
  type CheckedInputRequest,
  type InputReceipt,
  inputReceiptSchema,
  inputRequestSchema,
} from '../../../libs/shared/contract/change-tools.ts';
import { text } from '../../../libs/shared/contract/fields.ts';
import { randomId } from '../../../libs/shared/platform/crypto/ids.ts';
import { logStoreError } from '../../../libs/shared/platform/store/retry.ts';
import { updateWatch } from '../../../libs/shared/watches/apply-to-watch.ts';
import { hasEnding } from '../../../libs/shared/watches/watch-record.ts';
import { INPUT_CONFLICT, WATCH_ENDED } from '../../../libs/shared/watches/watcher-questions.ts';
import type { Gatekeeper } from '../gates/gatekeeper.ts';
import { ApiError } from '../http/api-error.ts';
import type { Routes } from '../http/routes.ts';
import type { Topics } from '../topics.ts';
import { askWatcher } from './ask-watcher.ts';
import { findDenial } from './find-denial.ts';
import { requireOwnWatch, requireTool } from './requirements.ts';

const NO_NEWLINE = 'The text does not end with a newline, so a program that reads lines is still waiting for one.';
const SANDBOX_CHANGED =
  "This watch did not start under the sandbox that the agent's shell has now, so nothing was sent. " +
  'Stop it, and start it again.';

export function addInputRoute(routes: Routes, backend: Backend, topics: Topics, gatekeeper: Gatekeeper): void {
  const { store, keyring, log } = backend;

  routes.add(
    {
      method: 'post',
      path: '/v1/watches/{id}/input',
      operationId: 'sendInput',
      needsHost: true,
      summary: "Write to a watch's stdin: the MonitorInput tool",
      roles: ['conversation'],
      params: z.object({ id: z.string() }),
      headers: z.object({ 'idempotency-key': text(1_000).optional().describe('A repeat sends nothing more.') }),
      body: inputRequestSchema,
      codes: { invalid: 'monitor_invalid', storeFails: 'monitor_store_error' },
      responses: { 200: { description: 'It was sent, now or by an earlier request.', schema: inputReceiptSchema } },
    },
    async (c, { caller: { conversation }, params: { id }, headers, body }) => {
      requireTool(backend, conversation, 'MonitorInput');
      const watch = await requireOwnWatch(backend, conversation, id);

      // Without a key it gets one of its own, since Redis's client may repeat a PUBLISH.
      const { origin, sandbox, ...content } = body;
      const key = keyring.fingerprint(headers['idempotency-key'] ?? randomId());
      const input = { key, request: keyring.fingerprint(JSON.stringify([key, content.text, content.close])) };

      const earlier = watch.inputs?.find((sent) => sent.key === key);
      if (earlier && earlier.request !== input.request) throw ApiError.from(INPUT_CONFLICT);
      if (earlier) return c.json(receiptOf(id, body));
      if (hasEnding(watch)) throw ApiError.from(WATCH_ENDED);
      if (sandbox && watch.hostSandbox !== keyring.fingerprint(JSON.stringify(sandbox))) {
        throw new ApiError('sandbox_changed', SANDBOX_CHANGED);
      }

      const call = {
        uid: conversation.uid,
        tool: 'MonitorInput',
        input: { monitor_id: id, ...content },
        origin,
      } as const;
      const denial = await findDenial(gatekeeper, call, { secrets: () => [], isRepeat: async () => false });
      if (denial) throw ApiError.from(denial);

      await askWatcher(backend, topics, watch, { type: 'input', ...input, ...content });
      // It has been sent, and the process that runs the command knows a repeat in any case.
      await updateWatch(store, id, { type: 'input_sent', input }).catch((error: unknown) =>
        logStoreError(log, error, 'Could not record an input'),
      );
      return c.json(receiptOf(id, body));
    },
  );
}

function receiptOf(id: string, { text, close }: CheckedInputRequest): InputReceipt {
  const notes = close || /[\r\n]$/.test(text) ? undefined : [NO_NEWLINE];
  return { monitor_id: id, sent_bytes: Buffer.byteLength(text), closed: close, notes };
}
