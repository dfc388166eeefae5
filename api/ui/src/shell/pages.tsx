// Which page is at which address.
import type { VNode } from "preact";
import { Empty, Page } from "../components/Page";
import { DefaultsPage } from "../pages/config/DefaultsPage";
import { EntryList } from "../pages/config/EntryList";
import { EntryPage } from "../pages/config/EntryPage";
import { type Section, SECTIONS } from "../pages/config/sections";
import { Dashboard } from "../pages/dashboard/Dashboard";
import { MessagePage } from "../pages/message/MessagePage";
import { Messages } from "../pages/messages/Messages";
import { Reports } from "../pages/reports/Reports";
import { Audit } from "../pages/system/Audit";
import { Cluster } from "../pages/system/Cluster";
import { Logs } from "../pages/system/Logs";
import { Services } from "../pages/system/Services";
import { Settings } from "../pages/system/Settings";
import { Users } from "../pages/system/Users";
import { Alerts } from "../pages/work/Alerts";
import { JobPage, Jobs } from "../pages/work/Jobs";
import { Members } from "../pages/work/Members";
import { Queues } from "../pages/work/Queues";
import { Reconciliation } from "../pages/work/Reconciliation";
import { Reprocessing } from "../pages/work/Reprocessing";
import { Snapshot } from "../pages/work/Snapshot";

interface Place {
  at: string;
  label: string;
  page: () => VNode;
  /** The page of one item below it. */
  item?: (name: string) => VNode;
  isForAdmins?: boolean;
}

/** No entry's name can start with a dot, so `.new` and `.defaults` are free. */
const configPlace = (section: Section): Place => ({
  at: section.at,
  label: section.title,
  page: () => <EntryList section={section} />,
  item: (name) =>
    name === ".defaults" && section.noun === "partner" ? (
      <DefaultsPage />
    ) : (
      <EntryPage section={section} name={name === ".new" ? undefined : name} />
    ),
});

export const MENU: { title: string; pages: Place[] }[] = [
  {
    title: "",
    pages: [
      { at: "/", label: "Dashboard", page: () => <Dashboard /> },
      {
        at: "/messages",
        label: "Messages",
        page: () => <Messages />,
        item: (id) => <MessagePage id={id} />,
      },
      {
        at: "/queues",
        label: "Queues",
        page: () => <Queues />,
        item: (target) => <Snapshot target={target} />,
      },
      { at: "/reprocessing", label: "Reprocessing", page: () => <Reprocessing /> },
      {
        at: "/reconciliation",
        label: "Reconciliation",
        page: () => <Reconciliation />,
        item: (id) => <Members id={id} />,
      },
      { at: "/jobs", label: "Jobs", page: () => <Jobs />, item: (id) => <JobPage id={id} /> },
      { at: "/alerts", label: "Alerts", page: () => <Alerts /> },
      { at: "/reports", label: "Reports", page: () => <Reports /> },
    ],
  },
  { title: "Configuration", pages: SECTIONS.map(configPlace) },
  {
    title: "System",
    pages: [
      { at: "/system/services", label: "Services", page: () => <Services /> },
      { at: "/system/cluster", label: "Cluster", page: () => <Cluster /> },
      { at: "/system/settings", label: "Settings", page: () => <Settings /> },
      { at: "/system/logs", label: "Logs", page: () => <Logs /> },
      { at: "/system/users", label: "Users", page: () => <Users />, isForAdmins: true },
      { at: "/system/audit", label: "Audit", page: () => <Audit />, isForAdmins: true },
    ],
  },
];

function decoded(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function pageAt(pathname: string): VNode {
  const path = pathname.replace(/(.)\/$/, "$1");
  for (const { at, page, item } of MENU.flatMap((group) => group.pages)) {
    if (path === at) return page();
    if (item && path.startsWith(`${at}/`)) return item(decoded(path.slice(at.length + 1)));
  }
  return (
    <Page title="Not found">
      <Empty>
        There is no such page. Go to the <a href="/">dashboard</a>.
      </Empty>
    </Page>
  );
}

export const ClosedPage = () => (
  <Page title="Not open to you">
    <Empty>
      This page covers all partners, and you are limited to some. Go to the{" "}
      <a href="/">dashboard</a>.
    </Empty>
  </Page>
);
