import type { Route, SharedCause } from '../../service/types';

export interface Group {
  /** The one fault behind all of these routes. */
  shared?: SharedCause;
  routes: Route[];
}

/** The routes under each shared cause, then the rest. An untested pair of schemes is left to the grid. */
export function grouped(routes: Route[], sharedCauses: SharedCause[]): Group[] {
  const listed = routes.filter((route) => !(route.schemes && route.state === 'skipped'));
  const causeOf = (route: Route) => sharedCauses.find((shared) => shared.routes.includes(route.id));
  return [...sharedCauses, undefined]
    .map((shared) => ({ shared, routes: listed.filter((route) => causeOf(route) === shared) }))
    .filter((group) => group.routes.length > 0);
}

export const origins = ['http', 'https'];

export interface GridRow {
  proxy: string;
  /** One for each of `origins`. */
  cells: (Route | undefined)[];
}

/** A row for each kind of proxy, in an order that does not shift as routes break and recover. */
export function grid(routes: Route[]): GridRow[] {
  const proxies = new Set(routes.flatMap((route) => route.schemes?.proxy ?? []));
  return [...proxies].sort().map((proxy) => ({
    proxy,
    cells: origins.map((origin) =>
      routes.find(({ schemes }) => schemes?.proxy === proxy && schemes.origin === origin),
    ),
  }));
}
