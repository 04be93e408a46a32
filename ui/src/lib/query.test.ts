import { expect, test, vi } from 'vitest';
import { Query } from './query.svelte';
import { Task } from './task.svelte';

test('a burst of refreshes asks twice, and ends on the newest answer', async () => {
  let asked = 0;
  const query = new Query(() => Promise.resolve(++asked));
  await Promise.all([query.refresh(), query.refresh(), query.refresh()]);
  expect([asked, query.value]).toEqual([2, 2]);
});

test('a failure keeps the last answer, and the next success clears it', async () => {
  let answer = () => Promise.resolve('first');
  const query = new Query(() => answer());
  await query.refresh();
  answer = () => Promise.reject(new Error('it broke'));
  await query.refresh();
  expect([query.value, query.error]).toEqual(['first', 'It broke.']);
  answer = () => Promise.resolve('second');
  await query.refresh();
  expect([query.value, query.error]).toEqual(['second', undefined]);
});

test('a double click does the work once', async () => {
  let done = 0;
  const task = new Task();
  const work = () => Promise.resolve(++done);
  await Promise.all([task.run(work), task.run(work)]);
  expect([done, task.busy]).toEqual([1, false]);
});

test.each([['The port is taken.'], [{ code: 'port-taken', message: 'The port is taken.' }]])(
  'a command that rejects with %j shows its message',
  async (rejection) => {
    const command = vi.fn<() => Promise<void>>().mockRejectedValue(rejection);
    const [query, task] = [new Query(command), new Task()];
    await Promise.all([query.refresh(), task.run(command)]);
    expect([query.error, task.error]).toEqual(['The port is taken.', 'The port is taken.']);
  },
);
