import { useEffect } from "preact/hooks";
import { hasSessionEnded, type Session, session } from "../api/session";
import { useResource } from "../api/useResource";
import { Loaded } from "../components/Loaded";
import { toast } from "../components/Toasts";
import { useStore } from "../store";
import { Frame } from "./Frame";
import { Login, LoginAgain } from "./Login";

/** An admin may change a role, or remove the user, at any time. */
function follow({ user }: Session) {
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
  if (!user) return <Login />;
  return (
    <>
      <Frame key={user.name} user={user} isPaused={hasEnded} />
      {hasEnded && <LoginAgain />}
    </>
  );
}
