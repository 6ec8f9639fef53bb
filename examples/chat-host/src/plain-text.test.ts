import { expect, test } from 'vitest';
import { plainText } from './plain-text.ts';

test.each([
  ['## Done\n\nIt **passed**, _at last_.\n', 'Done\n\nIt passed, at last.\n'],
  ['Run:\n\n```sh\nrm *.o && echo **x**\n```\n\nor `a_b_c`.', 'Run:\n\nrm *.o && echo **x**\n\nor a_b_c.'],
  ['- one\n  - **two**\n- [x] three\n\n3. a\n4. b', '• one\n  • two\n• [x] three\n\n3. a\n4. b'],
  ['[the log](https://example.com/a) https://example.com/b', 'the log (https://example.com/a) https://example.com/b'],
  ['| a | b |\n| - | - |\n| `1` | 2 |\n\n> *so*', 'a | b\n1 | 2\n\n> so'],
  ['2 * 3 < 7 && snake_case_name <b>', '2 * 3 < 7 && snake_case_name <b>'],
])('%j reads as %j', (markdown, text) => expect(plainText(markdown)).toBe(text));
