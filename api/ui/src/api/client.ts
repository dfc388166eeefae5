// Requests to the public REST API.
import { followHubClock } from "../clock";
import { createStore } from "../store";
import { hasSessionEnded } from "./session";

export const BASE = "/api/v1";

/** False from a request that got no answer until one that gets any. */
export const isAnswering = createStore(true);

export interface FieldProblem {
  key: string;
  message: string;
  /** Absent for the main file. */
  file?: string;
  line?: number | null;
}

/** An RFC 9457 problem. */
interface Problem {
  detail?: string;
  errors?: FieldProblem[];
  needs_confirmation?: boolean;
  is_outdated?: boolean;
}

/** Its status is 0 if the hub did not answer. */
export class ApiError extends Error {
  readonly problems: FieldProblem[];
  readonly needsConfirming: boolean;
  /** Somebody else has changed what the request began from. */
  readonly isOutdated: boolean;

  constructor(
    readonly status: number,
    text: string,
    problem: Problem = {},
  ) {
    super(text);
    this.problems = problem.errors ?? [];
    this.needsConfirming = problem.needs_confirmation ?? false;
    this.isOutdated = problem.is_outdated ?? false;
  }
}

export const mistakeAt = (key: string, message: string) =>
  new ApiError(422, `${key} ${message}`, { errors: [{ key, message }] });

export const asApiError = (error: unknown) =>
  error instanceof ApiError
    ? error
    : new ApiError(0, error instanceof Error ? error.message : String(error));

interface Options {
  /** A `Blob` or `FormData` goes as it is, and anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

const UNKNOWN_OUTCOME = " The change may or may not have been made; look before you repeat it.";

export async function send(method: string, path: string, options: Options = {}): Promise<Response> {
  const { body, signal } = options;
  const isJson = body !== undefined && !(body instanceof Blob) && !(body instanceof FormData);
  const headers = {
    "X-Requested-With": "console",
    ...(isJson && { "Content-Type": "application/json" }),
    ...options.headers,
  };
  const content = isJson ? JSON.stringify(body) : body;
  const response = await fetch(BASE + path, { method, headers, signal, body: content }).catch(
    () => undefined,
  );
  const problem = response?.ok ? {} : ((await response?.json().catch(() => ({}))) as Problem);
  // A proxy answers in the hub's place, and not with a problem.
  if (!response || (response.status >= 502 && !problem.detail)) {
    if (!signal?.aborted) isAnswering.set(false);
    const outcome =
      method === "GET" || ["/session", "/session/oidc"].includes(path) ? "" : UNKNOWN_OUTCOME;
    throw new ApiError(0, `The hub does not answer. Check that it is running.${outcome}`);
  }
  isAnswering.set(true);
  followHubClock(response.headers.get("Date"));
  if (response.ok) return response;
  if (response.status === 401 && !(method === "POST" && path === "/session")) {
    hasSessionEnded.set(true);
    throw new ApiError(401, "Your session had ended, so nothing was done. Try again.");
  }
  throw new ApiError(response.status, wordsOf(response.status, problem), problem);
}

/** The hub's `detail` is written for scripts, too. */
function wordsOf(status: number, { detail = "" }: Problem): string {
  if (status === 403)
    return `You may not do this: ${detail.replace(/; ask an admin$/, "")}. Ask an admin.`;
  if (status === 500) return `The hub has run into a fault: ${detail}. Logs has more.`;
  // A dialog has a button for what the hub tells a script to do.
  const text = detail.replace(/; (repeat with confirm=true|give the `id` of one).*/, "");
  return text || `The request was refused with HTTP status ${status}.`;
}

export async function call<T = unknown>(method: string, path: string, options?: Options) {
  const response = await send(method, path, options);
  return (response.status === 204 ? undefined : await response.json()) as T;
}

/** A part of the configuration, with the revision that an edit of it begins from. */
export interface Revised<T> {
  data: T;
  revision: string;
}

export async function callRevised<T>(method: string, path: string, options?: Options) {
  const response = await send(method, path, options);
  const data = (await response.json()) as T;
  return { data, revision: response.headers.get("ETag") ?? "" } satisfies Revised<T>;
}

/** Changes one key of a part of the configuration, and leaves the rest as it is now. */
export async function setKey(address: string, key: string, value: string) {
  const { data, revision } = await callRevised<object>("GET", address);
  await call("PUT", address, {
    body: { ...data, [key]: value },
    headers: { "If-Match": revision },
  });
}
