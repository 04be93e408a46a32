import { expect, test } from 'vitest';
import { duration, locationOf, sentence } from './words';

test.each([
  ['give a port', 'Give a port.'],
  [new Error('it broke; try again'), 'It broke; try again.'],
  [{ code: 'not-found', message: 'there is no such profile' }, 'There is no such profile.'],
  ['Already one.', 'Already one.'],
  ['https_proxy is malformed', 'https_proxy is malformed.'],
  ['proxy.corp.test refused', 'proxy.corp.test refused.'],
  ['kubectl holds the lock', 'kubectl holds the lock.'],
])('%s becomes a sentence, and names keep their case', (error, expected) => {
  expect(sentence(error)).toBe(expected);
});

test('a location has as much detail as is known', () => {
  const problem = { file: '/a', line: 3, column: null, message: '' };
  expect(locationOf(problem)).toBe('/a, line 3');
  expect(locationOf({ ...problem, column: 7 })).toBe('/a, line 3, column 7');
});

test('long times are in seconds', () => {
  expect([999, 2540].map(duration)).toEqual(['999 ms', '2.5 s']);
});
