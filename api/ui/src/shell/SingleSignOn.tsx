// Leaves for the provider's login page, and takes up where the person was on the way back.
import { call } from "../api/client";
import { hasSingleSignOn, session } from "../api/session";
import { useTask } from "../api/useTask";
import { Failure } from "../components/Loaded";
import { navigateUnasked } from "../router";
import { createStore, useStore } from "../store";

const RETURN_TO = "consign-return-to";
const REASONS = new Map([
  ["unavailable", "The hub could not reach the provider. Try again, or tell an admin."],
  ["not_begun", "That login took too long, or was begun in another browser. Try again."],
  ["refused", "The login was refused. Try again, or ask an admin: the audit list says why."],
  ["no_group", "You are in no group that may use this hub. Ask an admin."],
]);

/** Why the latest login at the provider has failed. */
const refusal = createStore<Error | undefined>(undefined);
session.subscribe(() => session.get() && refusal.set(undefined));

/** For the start of the console, which may be a return from the provider. */
export function followReturn() {
  const reason = REASONS.get(new URLSearchParams(location.search).get("login_failed") ?? "");
  if (reason) refusal.set(new Error(reason));
  const page = sessionStorage.getItem(RETURN_TO) ?? (reason && location.origin);
  sessionStorage.removeItem(RETURN_TO);
  if (page && location.pathname === "/") navigateUnasked(page, { isReplacing: true });
}

export function SingleSignOn() {
  const task = useTask();
  const error = useStore(refusal);
  if (!useStore(hasSingleSignOn)) return null;
  async function leave() {
    refusal.set(undefined);
    const { url } = await call<{ url: string }>("POST", "/session/oidc");
    sessionStorage.setItem(RETURN_TO, location.href);
    location.assign(url);
  }
  return (
    <div class="card padded stack">
      <button class="primary" aria-busy={task.isBusy} onClick={() => task.run(leave)}>
        Use single sign-on
      </button>
      <Failure error={task.error ?? error} />
    </div>
  );
}
