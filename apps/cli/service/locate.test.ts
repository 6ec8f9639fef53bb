import { expect, test } from 'vitest';
import { access, namedTarget } from './locate.ts';

const tokenFor = (env) => access(namedTarget(env), () => 'derived', env).token;

test('a derived token goes to loopback only', () => {
  expect(tokenFor({ WAKEFUL_URL: 'http://localhost:7438/' })).toBe('derived');
  expect(() => tokenFor({ WAKEFUL_URL: 'https://wakeful.example' })).toThrow(/no token was sent.*WAKEFUL_TOKEN/);
  expect(() => tokenFor({ WAKEFUL_URL: 'http://localhost@wakeful.example' })).toThrow(/WAKEFUL_URL must look like/);
});

test('a token that is given goes anywhere', () => {
  expect(tokenFor({ WAKEFUL_URL: 'https://wakeful.example', WAKEFUL_TOKEN: 'given\n' })).toBe('given');
});
