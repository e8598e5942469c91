// Calls to the hub, and the session that they are made in.

/**
 * @typedef {object} Session
 * @property {string} handle
 * @property {"administrator" | "approver" | "auditor"} role
 * @property {string} csrf
 * @property {boolean} recent Whether the sign-in is recent enough to change people and keys.
 * @property {string} site The host that passkeys belong to.
 * @property {string[]} passkeys Their ids, in base64.
 */

const patience = 30_000;
let csrf = "";

export class HubError extends Error {
  /**
   * @param {number} status 0 if there was no answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message.charAt(0).toUpperCase() + message.slice(1));
    this.status = status;
  }
}

/** @type {(error: unknown, status: number) => boolean} */
export const hasStatus = (error, status) => error instanceof HubError && error.status === status;

/**
 * Joins a path under /api/v1/, so that no value can add a segment or a query.
 * @param {TemplateStringsArray} parts
 * @param {...(string | number)} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** @param {string} target */
export const address = target => `/api/v1/${target}`;

/**
 * @param {string} method
 * @param {string} target
 * @param {object} [body]
 * @returns {Promise<any>}
 */
async function call(method, target, body) {
  const response = await fetch(address(target), {
    method,
    headers: {"Content-Type": "application/json", "X-Postern-CSRF": csrf},
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(patience),
  }).catch(() => {
    throw new HubError(0, "The hub cannot be reached.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new HubError(response.status, answer?.error ?? `The hub answered with status ${response.status}.`);
}

/** @param {string} target */
export const get = target => call("GET", target);
/** @type {(target: string, body?: object) => Promise<any>} */
export const post = (target, body = {}) => call("POST", target, body);
/** @param {string} target */
export const remove = target => call("DELETE", target);

/** @returns {Promise<Session | null>} */
export async function loadSession() {
  try {
    const session = await get("session");
    csrf = session.csrf;
    return session;
  } catch (error) {
    if (hasStatus(error, 401)) return null;
    throw error;
  }
}
