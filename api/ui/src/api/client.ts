// Requests to the public REST API.
import { session } from "./session";

export const BASE = "/api/v1";

export interface FieldProblem {
  key: string;
  message: string;
  line?: number | null;
}

/** An RFC 9457 problem. Its status is 0 if the hub did not answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly problems: FieldProblem[] = [],
    readonly needsConfirming = false,
  ) {
    super(detail.charAt(0).toUpperCase() + detail.slice(1));
  }
}

export const asApiError = (error: unknown) =>
  error instanceof ApiError
    ? error
    : new ApiError(0, error instanceof Error ? error.message : String(error));

interface Options {
  /** A `Blob` goes as it is, and anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export async function send(method: string, path: string, options: Options = {}): Promise<Response> {
  const { body, signal } = options;
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = {
    "X-Requested-With": "console",
    ...(isJson && { "Content-Type": "application/json" }),
    ...options.headers,
  };
  const content = isJson ? JSON.stringify(body) : body;
  const response = await fetch(BASE + path, { method, headers, signal, body: content }).catch(
    () => {
      throw new ApiError(0, "The hub does not answer. Check that it is running.");
    },
  );
  if (response.ok) return response;
  if (response.status === 401) session.set(null);
  throw await problemOf(response);
}

async function problemOf(response: Response): Promise<ApiError> {
  const problem = (await response.json().catch(() => ({}))) as {
    detail?: string;
    errors?: FieldProblem[];
    needs_confirmation?: boolean;
  };
  const detail = problem.detail ?? `The hub answered HTTP ${response.status}.`;
  // A dialog has a button for what the hub tells a script to do.
  const text = detail.replace(/; repeat with confirm=true.*/, ".");
  return new ApiError(response.status, text, problem.errors, problem.needs_confirmation);
}

export async function call<T = unknown>(method: string, path: string, options?: Options) {
  const response = await send(method, path, options);
  return (response.status === 204 ? undefined : await response.json()) as T;
}
