// Who is logged in. The hub enforces roles and scopes; the console only hides what they rule out.
import { createStore, useStore } from "../store";

export const ROLES = ["viewer", "operator", "admin"] as const;
export type Role = (typeof ROLES)[number];

export interface Principal {
  name: string;
  role: Role;
  /** Present if they are limited to these. */
  partners?: string[];
  must_change_password?: boolean;
}

export interface Session {
  user: Principal | null;
  has_single_sign_on?: boolean;
}

/** `undefined` until the hub has said. */
export const session = createStore<Principal | null | undefined>(undefined);

/** The hub no longer knows the session. The page is kept, with what was typed, until a new login. */
export const hasSessionEnded = createStore(false);

export const hasSingleSignOn = createStore(false);

/** The provider has such a user's password and decides their role. */
export const isFromProvider = ({ name }: { name: string }) => name.startsWith("sso:");

export const useIsLimited = () => !!useStore(session)?.partners;

/** The pages that cover all partners. */
const WHOLE_HUB = /^\/(reconciliation|stations|routes|sources|targets|system)\b/;

/** Tells whether a page is open to the user's scope. */
export function useMayOpen(): (address: string) => boolean {
  const isLimited = useIsLimited();
  return (address) => !isLimited || !WHOLE_HUB.test(address);
}

export function useMay(least: Role): boolean {
  const user = useStore(session);
  return !!user && ROLES.indexOf(user.role) >= ROLES.indexOf(least);
}
