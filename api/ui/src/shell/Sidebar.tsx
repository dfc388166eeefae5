import { Fragment } from "preact";
import { useState } from "preact/hooks";
import { call } from "../api/client";
import { isFromProvider, type Principal, session, useMayOpen } from "../api/session";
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
  const mayOpen = useMayOpen();
  const groups = MENU.map(({ title, pages }) => ({
    title,
    pages: pages.filter((page) => mayOpen(page.at) && (!page.isForAdmins || user.role === "admin")),
  })).filter(({ pages }) => pages.length > 0);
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
        {groups.map(({ title, pages }) => (
          <Fragment key={title}>
            {title && <p>{title}</p>}
            {pages.map(({ at, label }) => (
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
      {user.partners && (
        <p class="muted few-lines" title={user.partners.join(", ")}>
          Only {user.partners.join(", ")}
        </p>
      )}
      <div class="row">
        {!isFromProvider(user) && (
          <button class="small" onClick={() => openDialog(<PasswordDialog />)}>
            Password
          </button>
        )}
        <button class="small" onClick={() => mayLeave() && task.run(logOut)}>
          Log out
        </button>
      </div>
      <Failure error={task.error} />
    </footer>
  );
}
