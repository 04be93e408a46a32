import { expect, test } from 'vitest';
import type { Route, SharedCause, RouteState } from '../../service/types';
import { grid, grouped } from './arrange';

function route(id: string, state: RouteState): Route {
  const [proxy, origin] = id.split('>');
  const schemes = proxy && origin ? { proxy, origin } : null;
  return { id, state, schemes } as Route;
}

const routes = [
  route('https>https', 'fail'),
  route('kube', 'fail'),
  route('https>http', 'fail'),
  route('remote', 'skipped'),
  route('http>https', 'skipped'),
];

test('routes with a shared cause come first, and none is listed twice', () => {
  const down = { routes: ['https>https', 'https>http'] } as SharedCause;
  const groups = grouped(routes, [down]);
  expect(groups.map((group) => [group.shared, group.routes.map(({ id }) => id)])).toEqual([
    [down, ['https>https', 'https>http']],
    [undefined, ['kube', 'remote']],
  ]);
});

test('the grid keeps its order whatever fails', () => {
  expect(grid(routes).map(({ cells }) => cells.map((cell) => cell?.id))).toEqual([
    [undefined, 'http>https'],
    ['https>http', 'https>https'],
  ]);
});
