import { useEffect } from "preact/hooks";
import { type Session, session } from "../api/session";
import { useResource } from "../api/useResource";
import { Loaded } from "../components/Loaded";
import { useStore } from "../store";
import { Frame } from "./Frame";
import { Login } from "./Login";

export function App() {
  const user = useStore(session);
  const known = useResource<Session>("/session", { once: true });
  useEffect(() => session.set(known.data?.user), [known.data]);
  if (user === undefined) return <Loaded resource={known}>{() => null}</Loaded>;
  return user ? <Frame user={user} /> : <Login />;
}
