import { useEffect } from "preact/hooks";
import { hasSessionEnded, hasSingleSignOn, type Session, session } from "../api/session";
import { useResource } from "../api/useResource";
import { Loaded } from "../components/Loaded";
import { toast } from "../components/Toasts";
import { useStore } from "../store";
import { FirstPassword } from "./FirstPassword";
import { Frame } from "./Frame";
import { Login, LoginAgain } from "./Login";

/** An admin may change a role, or remove the user, at any time. */
function follow({ user, has_single_sign_on = false }: Session) {
  hasSingleSignOn.set(has_single_sign_on);
  const known = session.get();
  if (known && !user) return hasSessionEnded.set(true);
  if (known && user?.name === known.name && user.role !== known.role)
    toast(`Your role is now ${user.role}.`);
  if (JSON.stringify(user) !== JSON.stringify(known)) session.set(user);
  hasSessionEnded.set(false);
}

export function App() {
  const user = useStore(session);
  const hasEnded = useStore(hasSessionEnded);
  const known = useResource<Session>("/session", { isSlow: true });
  useEffect(() => known.data && follow(known.data), [known.data]);
  if (user === undefined) return <Loaded resource={known}>{() => null}</Loaded>;
  if (!user || (user.must_change_password && hasEnded)) return <Login />;
  if (user.must_change_password) return <FirstPassword />;
  return (
    <>
      <Frame key={JSON.stringify([user.name, user.partners])} user={user} isPaused={hasEnded} />
      {hasEnded && <LoginAgain />}
    </>
  );
}
