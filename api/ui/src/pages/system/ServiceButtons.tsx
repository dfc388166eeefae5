import { call } from "../../api/client";
import type { Service } from "../../api/types";
import { Action } from "../../components/Action";
import { path, withQuery } from "../../router";

type Named = Pick<Service, "name" | "role">;

/** A source and a target may share a name, so the role always goes with it. */
const ask = ({ name, role }: Named, verb: string) =>
  call<Service>("POST", withQuery(path`/services/${name}/${verb}`, { role }));

export function StartButton({ label = "Start", ...service }: Named & { label?: string }) {
  async function start() {
    const { state, trouble } = await ask(service, "start");
    if (state === "failed") throw new Error(`It does not run: ${trouble}. The hub keeps trying`);
    return `The ${service.role} ${service.name} is started.`;
  }
  return <Action label={label} run={start} />;
}

export function ServiceButtons({ service }: { service: Service }) {
  const { name, role, state, held, missing_mount } = service;
  const effect =
    role === "source"
      ? "takes in no messages"
      : "delivers nothing, and its deliveries wait and in time stall";
  return (
    <>
      {state !== "running" && !held && <StartButton name={name} role={role} />}
      {missing_mount && (
        <Action
          label="Forget the share"
          run={() =>
            ask(service, "forget-mount").then(() => `${name} no longer waits for its share.`)
          }
          warning={`Only if ${missing_mount} is gone for good: ${name} will use the local directory in its place.`}
        />
      )}
      {state !== "stopped" && (
        <Action
          label="Stop"
          run={() => ask(service, "stop").then(() => `The ${role} ${name} is stopped.`)}
          warning={`Until someone starts it, even after a restart, the ${role} ${name} ${effect}.`}
        />
      )}
    </>
  );
}
