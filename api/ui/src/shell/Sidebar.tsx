import { Fragment } from "preact";
import { useState } from "preact/hooks";
import { call } from "../api/client";
import { type Principal, session } from "../api/session";
import { useTask } from "../api/useTask";
import { openDialog } from "../components/Dialog";
import { Failure } from "../components/Loaded";
import { Segments } from "../components/Segments";
import { mayLeave, useAddress } from "../router";
import { useStore } from "../store";
import { MENU } from "./pages";
import { PasswordDialog } from "./PasswordDialog";
import { setTheme, theme, THEMES } from "./theme";

export function Sidebar({ user }: { user: Principal }) {
  const { pathname } = useAddress();
  const [isOpen, setOpen] = useState(false);
  const isCurrent = (at: string) => pathname === at || pathname.startsWith(`${at}/`);
  return (
    <header class={isOpen ? "sidebar open" : "sidebar"}>
      <div class="row">
        <a class="brand grow" href="/">
          <img src="/assets/icon.svg" width={22} height={22} alt="" />
          Consign
        </a>
        <button class="menu" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Menu
        </button>
      </div>
      <nav aria-label="Pages">
        {MENU.map(({ title, pages }) => (
          <Fragment key={title}>
            {title && <p>{title}</p>}
            {pages
              .filter((page) => !page.isForAdmins || user.role === "admin")
              .map(({ at, label }) => (
                <a
                  key={at}
                  href={at}
                  aria-current={isCurrent(at) ? "page" : undefined}
                  onClick={() => setOpen(false)}
                >
                  {label}
                </a>
              ))}
          </Fragment>
        ))}
      </nav>
      <Account user={user} />
    </header>
  );
}

function Account({ user }: { user: Principal }) {
  const task = useTask();
  const logOut = () => call("DELETE", "/session").then(() => session.set(null));
  return (
    <footer>
      <Segments label="Theme" options={THEMES} value={useStore(theme).name} onChange={setTheme} />
      <p class="wrap">
        <b>{user.name}</b> <span class="muted">· {user.role}</span>
      </p>
      <div class="row">
        <button class="small" onClick={() => openDialog(<PasswordDialog />)}>
          Password
        </button>
        <button class="small" onClick={() => mayLeave() && task.run(logOut)}>
          Log out
        </button>
      </div>
      <Failure error={task.error} />
    </footer>
  );
}
