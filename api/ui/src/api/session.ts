// Who is logged in. The hub enforces roles; the console only hides what a role cannot do.
import { createStore, useStore } from "../store";

export const ROLES = ["viewer", "operator", "admin"] as const;
export type Role = (typeof ROLES)[number];

export interface Principal {
  name: string;
  role: Role;
}

export interface Session {
  user: Principal | null;
}

/** `undefined` until the hub has said. */
export const session = createStore<Principal | null | undefined>(undefined);

/** The hub no longer knows the session. The page is kept, with what was typed, until a new login. */
export const hasSessionEnded = createStore(false);

export function useMay(least: Role): boolean {
  const user = useStore(session);
  return !!user && ROLES.indexOf(user.role) >= ROLES.indexOf(least);
}
