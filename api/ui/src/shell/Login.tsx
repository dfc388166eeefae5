import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call } from "../api/client";
import { hasSessionEnded, type Session, session } from "../api/session";
import { useTask } from "../api/useTask";
import { Failure } from "../components/Loaded";
import { TextInput } from "../forms/inputs";
import { SingleSignOn } from "./SingleSignOn";

/** Covers the page, which keeps what was typed if the same user logs in. */
export function LoginAgain() {
  const element = useRef<HTMLDialogElement>(null);
  const open = () => element.current?.showModal();
  useLayoutEffect(open, []);
  return (
    <dialog ref={element} class="cover" aria-label="Log in again" onClose={open}>
      <Login notice="Your session has ended, or your user was changed or removed. Log in again to go on where you were." />
    </dialog>
  );
}

export const LoginPage = ({ children }: { children: ComponentChildren }) => (
  <main class="login">
    <h1 class="brand">
      <img src="/assets/icon.svg" width={26} height={26} alt="" />
      Consign
    </h1>
    {children}
  </main>
);

export function Login({ notice }: { notice?: string }) {
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  const task = useTask();

  function submit(event: Event) {
    event.preventDefault();
    const body = { name, password };
    task.run(async () => {
      session.set((await call<Session>("POST", "/session", { body })).user);
      hasSessionEnded.set(false);
    });
  }

  return (
    <LoginPage>
      {notice && (
        <p class="notice warn" role="status">
          {notice}
        </p>
      )}
      <SingleSignOn />
      <form class="card padded stack" onSubmit={submit}>
        <TextInput label="User" value={name} onChange={setName} autoComplete="username" required />
        <TextInput
          label="Password"
          type="password"
          value={password}
          onChange={setPassword}
          autoComplete="current-password"
          required
        />
        <Failure error={task.error} />
        <button class="primary" aria-busy={task.isBusy}>
          Log in
        </button>
      </form>
      <p class="muted">
        The hub printed the password of <code>admin</code> when it first ran. To get a new one, run{" "}
        <code class="nowrap">consign password reset</code> on its machine.
      </p>
    </LoginPage>
  );
}
