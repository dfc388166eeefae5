import { useMay } from "../../api/session";
import type { List, Service } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Badge } from "../../components/Badge";
import { openDialog } from "../../components/Dialog";
import { Download } from "../../components/Download";
import { HubText } from "../../components/HubText";
import { Page } from "../../components/Page";
import { words } from "../../format";
import { navigateUnasked, path } from "../../router";
import { ServiceButtons } from "../system/ServiceButtons";
import { Certificates } from "./Certificates";
import { DiagnosisDialog } from "./DiagnosisDialog";
import { EntryForm } from "./EntryForm";
import { KeyRoll } from "./KeyRoll";
import { PauseButton, PauseNotice, usePauses } from "./Pause";
import type { Section } from "./sections";
import { TestDialog } from "./TestDialog";

interface Props {
  section: Section;
  /** Absent for a new entry. */
  name?: string;
}

function ServiceState({ role, name }: Pick<Service, "role" | "name">) {
  const all = useResource<List<Service>>("/services").data?.items;
  const service = all?.find((service) => service.role === role && service.name === name);
  if (!service) return null;
  return (
    <div class={`form notice row ${service.state === "failed" ? "bad" : "plain"}`}>
      <Badge name={service.held ? "held" : service.state} />
      <p class="advice">{service.trouble && <HubText text={service.trouble} isSentence />}</p>
      <ServiceButtons service={service} />
    </div>
  );
}

export function EntryPage({ section, name }: Props) {
  const { at, noun, lead } = section;
  const isTestable = useMay("operator") && noun === "partner";
  const pauses = usePauses(noun === "partner");
  const pause = pauses?.find(({ partner }) => partner === name)?.pause;
  const test = name && isTestable && (
    <>
      {!pause && <PauseButton partner={name} />}
      <button onClick={() => openDialog(<DiagnosisDialog partner={name} />)}>Diagnose</button>
      <button onClick={() => openDialog(<TestDialog partner={name} />)}>Send a test message</button>
    </>
  );
  const profile = name && noun === "station" && (
    <Download path={path`/stations/${name}/profile`}>Download the profile</Download>
  );
  const actions = noun === "station" ? profile : test;
  return (
    <Page title={name ? `${words(noun)} ${name}` : `New ${noun}`} lead={lead} actions={actions}>
      {name && pause && <PauseNotice partner={name} pause={pause} />}
      {name && noun === "partner" && <Certificates partner={name} />}
      {name && noun === "station" && <KeyRoll station={name} />}
      {name && (noun === "source" || noun === "target") && <ServiceState role={noun} name={name} />}
      <EntryForm
        section={section}
        name={name}
        onAdded={(own) => navigateUnasked(at + path`/${own}`)}
      />
    </Page>
  );
}
