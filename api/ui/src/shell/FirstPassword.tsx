import { call } from "../api/client";
import { type Session, session } from "../api/session";
import { useTask } from "../api/useTask";
import { Failure } from "../components/Loaded";
import { LoginPage } from "./Login";
import { usePasswordFields } from "./PasswordFields";

/** All that `admin` sees until the password that the first start printed is changed. */
export function FirstPassword() {
  const task = useTask();
  const { fields, change } = usePasswordFields(task);
  function submit(event: Event) {
    event.preventDefault();
    task.run(async () => {
      await change();
      session.set((await call<Session>("GET", "/session")).user);
    });
  }
  return (
    <LoginPage>
      <p class="notice warn" role="status">
        Logs keep the password that the hub has printed. Choose one of your own to go on.
      </p>
      <form class="card padded stack" onSubmit={submit}>
        {fields}
        <Failure error={task.error?.problems.length ? undefined : task.error} />
        <button class="primary" aria-busy={task.isBusy}>
          Change the password
        </button>
      </form>
    </LoginPage>
  );
}
