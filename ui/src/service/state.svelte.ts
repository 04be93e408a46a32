import { sentence } from '../lib/words';
import { call, watch } from './commands';
import type { Replies, Request, ServiceState, Status } from './types';

/** The window's view of the background service. */
class Service {
  /** The latest status. It is kept while the service restarts, so that open forms keep their input. */
  status = $state.raw<Status>();
  /** Why the service is not running. */
  outage = $state<string>();
  /** Increases whenever an earlier reply may be out of date. */
  revision = $state(0);

  follow() {
    watch((state) => this.#update(state)).catch((error: unknown) => {
      this.outage = sentence(error);
    });
  }

  /** Whether the company's file has locked this key of the settings. */
  locks(key: string): boolean {
    return this.status?.locked.includes(key) ?? false;
  }

  /** Like `call`, for a request that changes what the views show. */
  async change<R extends Request>(request: R): Promise<Replies[R['method']]> {
    try {
      return await call(request);
    } finally {
      this.revision += 1;
    }
  }

  #update(state: ServiceState) {
    if (state.state === 'up') {
      this.status = state.status;
      this.revision += 1;
    }
    this.outage = state.state === 'down' ? sentence(state.reason) : undefined;
  }
}

export const service = new Service();
