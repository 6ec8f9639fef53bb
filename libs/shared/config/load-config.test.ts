import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { configSchema } from './config-schema.ts';
import { loadConfig } from './load-config.ts';

function load(content) {
  const folder = mkdtempSync(join(tmpdir(), 'wakeful-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));

  const config = join(folder, 'config.json');
  if (content !== undefined) writeFileSync(config, content);
  return loadConfig({ config });
}

const holding = (path, value) => JSON.stringify(path.split('.').reduceRight((inner, key) => ({ [key]: inner }), value));
const at = (config, path) => path.split('.').reduce((block, key) => block[key], config);

test.each([
  ['monitors.maxActive', 8, 10_000],
  ['monitors.maxActivePerConversation', 2, 10_000],
  ['monitors.maxRuntimeMs', 3_600_000, 3_600_000],
  ['monitors.persistentMaxRuntimeMs', 86_400_000, 86_400_000],
  ['monitors.coalesceMs', 200, 5_000],
  ['monitors.maxWakeIntervalMs', 300_000, 300_000],
  ['monitors.maxBatchLines', 200, 20_000],
  ['monitors.maxBatchBytes', 65_536, 4 * 2 ** 20],
  ['monitors.maxLineBytes', 4_096, 65_536],
  ['monitors.maxChainDepth', 4, 64],
  ['monitors.rateLimit.windowMs', 1_000, 60_000],
  ['monitors.rateLimit.maxLinesPerWindow', 200, 1_000_000],
  ['monitors.rateLimit.maxBytesPerWindow', 16 * 2 ** 20, 2 ** 30],
  ['monitors.rateLimit.sustainedWindows', 5, 60],
  ['delivery.receiptTimeoutMs', 600_000, 86_400_000],
])('%s is %i by default, and at most %i', (path, byDefault, cap) => {
  expect(at(load(), path)).toBe(byDefault);
  expect(at(load(holding(path, cap)), path)).toBe(cap);
  expect(() => load(holding(path, cap + 1))).toThrow(`"${path}" must be at most ${cap}, and is ${cap + 1}`);
});

test.each([
  [Buffer.from('\ufeff{}', 'utf16le'), /not UTF-8 text\. Save it as UTF-8/],
  ['{“monitors”: {}}', /not valid JSON.*straight double quotes/],
  ['', /not valid JSON/],
  ['[]', /top level must be an object, and is a list/],
  [holding('monitors.maxActive', '3'), /"monitors.maxActive" must be a number, and is a string/],
  [holding('delivery.allowedWebhookOrigins', ['https://example.com/hook']), /must be an origin with no path/],
])('refuses bad file %#, naming the cause', (content, message) => {
  expect(() => load(content)).toThrow(message);
});

// After changing the schema, run: npm test -- --update load-config
test('the published JSON Schema is that of the config', async () => {
  const schema = z.toJSONSchema(configSchema, { io: 'input' });
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot('../../../config.schema.json');
});
