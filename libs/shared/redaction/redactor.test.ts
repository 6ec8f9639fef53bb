import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { environmentSecrets } from './environment-secrets.ts';
import { Redactor } from './redactor.ts';

const redact = (text, known = []) => new Redactor(known).text(text);

// Made up, and put together here so that no scanner takes this file for a leak.
const random = (length) => 'aB3dE5gH7jK9'.repeat(20).slice(0, length);
const TOKENS = [
  `ghp_${random(36)}`,
  `github_pat_${random(82)}`,
  `glpat-${random(20)}`,
  `sk-ant-api03-${random(95)}`,
  `sk-proj-${random(64)}`,
  `sk-${random(48)}`,
  `sk_live_${random(24)}`,
  `xoxb-1234567890-${random(24)}`,
  `AKIA${random(16).toUpperCase()}`,
  `AIza${random(35)}`,
  `npm_${random(36)}`,
  `hf_${random(34)}`,
  `whsec_${random(32)}`,
  `123456789:AA${random(33)}`,
  `eyJ${random(20)}.eyJ${random(30)}.${random(43)}`,
  `wakeful_host_${'0f'.repeat(32)}`,
];
const KEY_LINE = random(64);

describe('masks', () => {
  test.each(TOKENS)('the token %s', (token) => {
    expect(redact(`using "${token}" now`)).toBe('using "[REDACTED]" now');
  });

  test('a token wherever a colour code splits it', () => {
    fc.assert(
      fc.property(
        fc.constantFrom(...TOKENS),
        fc.nat(),
        fc.constantFrom('\x1b[0m', '\x1b[1;31m', '\x1b(B'),
        (token, cut, code) => {
          const at = cut % token.length;
          expect(redact(`got ${token.slice(0, at)}${code}${token.slice(at)}`)).toBe('got [REDACTED]');
        },
      ),
    );
  });

  test.each([
    'postgres://app:§@db:5432/main',
    'redis://:§@cache',
    'GET /hook?access_token=§&page=2',
    'Authorization: Bearer §',
    '> authorization: Basic §',
    'X-Api-Key: §',
    'Set-Cookie: §',
    'curl -u admin:§ localhost',
    'password=§',
    'DB_PASSWORD=§ ./migrate',
    'export AWS_SECRET_ACCESS_KEY="§"',
    '{"apiKey": "§", "user": "me"}',
    String.raw`{"body":"{\"client_secret\":\"§\"}"}`,
    '  token: §',
    'deploy --token § --force',
    'DB_PASSWORD:           §',
    '  password               = "§"',
    "password=b'§'",
    'password: Some("§")',
    'DB_PASSWORD_PROD=§',
    'API_KEY_2=§',
    'STRIPE_KEY=§',
    'DB_PASS=§',
    'DB_PASS: §',
    '{"auth":"§"}',
    '{"name":"DB_PASSWORD","value":"§"}',
    '<password>§</password>',
    "CREATE USER app WITH PASSWORD '§';",
    '    client-key-data: §',
    '{"cmd":"login token=§","user":"me"}',
  ])('%s', (line) => {
    const secret = line.includes('Cookie') ? 'sid=s3cr3t-Value' : 's3cr3t-Value';
    expect(redact(line.replace('§', secret))).toBe(line.replace('§', '[REDACTED]'));
  });

  test.each([
    ['DB_PASSWORD=', "ab'cd"],
    ['  password: ', 'correct horse battery staple'],
    ['> Cookie: ', 'theme=dark; state={"a":0}; sid=s3cr3t'],
    ['GITHUB_TOKEN=', 'letters'],
    ['secret: ', 'letters'],
    ['password=', '1234'],
  ])('all of %s%s', (label, value) => {
    expect(redact(label + value)).toBe(`${label}[REDACTED]`);
  });

  test('a private key, also behind a log prefix or on one line', () => {
    const block = ['-----BEGIN RSA PRIVATE KEY-----', KEY_LINE, 'aB3dE5==', '-----END RSA PRIVATE KEY-----'];
    const masks = block.map(() => '[REDACTED]');

    expect(redact([...block, KEY_LINE].join('\n'))).toBe([...masks, KEY_LINE].join('\n'));
    expect(redact(block.map((line) => `web | ${line}`).join('\n'))).toBe(
      masks.map((line) => `web | ${line}`).join('\n'),
    );
    expect(redact(JSON.stringify({ pem: block.join('\n') }))).toBe('{"pem":"[REDACTED]"}');
  });

  test('a known value as plain text, line by line, and inside a link', () => {
    expect(redact('a.*[b]+ axxb', ['a.*[b]+'])).toBe('[REDACTED] axxb');
    expect(redact('first-half\nsecond-half', ['first-half\nsecond-half'])).toBe('[REDACTED]\n[REDACTED]');
    expect(redact('\x1b]8;;http://h/hidden-value\x07link', ['hidden-value'])).toBe('link');
  });
});

describe('leaves alone', () => {
  test.each([
    'commit 3f786850e387550fdab836ed7e6dc881de23001b (HEAD -> main)',
    'request 123e4567-e89b-12d3-a456-426614174000 done',
    'sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08',
    '/usr/lib/node_modules/task-runner-with-a-very-long-name/dist/index.js:10:5',
    'mkdir -p x',
    'SyntaxError: Unexpected token } in JSON at position 7',
    'Unexpected token: punc',
    'deployed to production',
    'Failed password for root from 10.0.0.1 port 22',
    'cat: /etc/passwd: Permission denied',
    'password: required',
    'test_auth: FAILED',
    'test_reset_password: ok',
    '--- PASS: TestLogin2 (0.01s)',
    'Failed to refresh token: ECONNREFUSED',
    'failed to get secret: connection refused',
    '> Task :app-auth:compileJava FAILED',
    'dial tcp user-auth:8080: i/o timeout',
    '"jsonwebtoken": "^9.0.2",',
    'num_pass=42 time_to_first_token=0.231 sort_key=created_at2',
    'http://localhost:3000?email=a@example.com',
    'usage: login <token> <name>',
    'postgres is ready',
    'input_tokens: 1523, max_tokens=4096',
    'https://example.com:8443/a@b',
    '\x1b[32m✓\x1b[0m 12 tests passed',
  ])('%j', (line) => {
    expect(redact(line, environmentSecrets({ AUTH: 'production', DB: 'postgresql://app:postgres@db' }))).toBe(line);
  });

  test('what follows a key block that is never closed', () => {
    const ordinary = [...Array.from({ length: 10 }, (_, step) => `step ${step} done`), KEY_LINE].join('\n');
    expect(redact(`-----BEGIN PRIVATE KEY-----\n${KEY_LINE}\n${ordinary}`)).toBe(`[REDACTED]\n[REDACTED]\n${ordinary}`);
  });
});

test('variables are secret by their name, or for the password in their URL', () => {
  const secret = {
    GITHUB_TOKEN: '1',
    OPENAI_API_KEY: '2',
    SSHPASS: '3',
    npm_config_authToken: '4',
    DB: 'pg://u:5@h',
  };
  const plain = {
    PWD: 'x',
    PATH: 'x',
    SSH_AUTH_SOCK: 'x',
    TOKEN_FILE: 'x',
    MAX_TOKENS: 'x',
    KEYBOARD: 'x',
    URL: 'http://h',
  };
  expect(environmentSecrets({ ...secret, ...plain })).toEqual(['1', '2', '3', '4', '5']);
});
