import { call } from "../../api/client";
import type { Job, List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Action } from "../../components/Action";
import { Badge } from "../../components/Badge";
import { Facts } from "../../components/Facts";
import { Loaded } from "../../components/Loaded";
import { Card, Page } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { type Column, Table } from "../../components/Table";
import { Ago, Nothing, Time } from "../../components/Time";
import { count, sentence, words } from "../../format";
import { path, useQuery, withQuery } from "../../router";
import { outcome, Skipped } from "../messages/Tally";

export function Progress({ job }: { job: Job }) {
  const { matched, skipped, remaining, trouble } = job;
  const parts = [
    `${count(job.count)} of ${count(matched)} changed`,
    skipped && `${count(skipped)} left alone`,
    remaining && `${count(remaining)} ${job.state === "running" ? "to go" : "not looked at"}`,
  ];
  return (
    <div>
      {job.state === "running" && (
        <progress aria-label="Progress" max={matched} value={matched - remaining} />
      )}
      <p>{parts.filter(Boolean).join(", ")}</p>
      {trouble && <p class="bad-text">{sentence(trouble)}</p>}
    </div>
  );
}

export function CancelJob({ job }: { job: Job }) {
  const cancel = async () => outcome(await call<Job>("POST", path`/jobs/${job.id}/cancel`));
  return job.state === "running" ? <Action label="Cancel the job" run={cancel} /> : null;
}

const COLUMNS: Column<Job>[] = [
  { title: "State", class: "tight", cell: ({ state }) => <Badge name={state} /> },
  {
    title: "Action",
    class: "tight",
    cell: ({ id, action }) => <a href={path`/jobs/${id}`}>{words(action)}</a>,
  },
  { title: "Progress", cell: (job) => <Progress job={job} /> },
  { title: "By", class: "tight", cell: ({ started_by }) => started_by },
  {
    title: "Reason",
    class: "prose optional",
    cell: ({ reason }) => (reason ? <p class="few-lines">{reason}</p> : <Nothing />),
  },
  { title: "Started", class: "tight muted", cell: ({ started_at }) => <Ago at={started_at} /> },
  { title: "Actions", class: "actions", cell: (job) => <CancelJob job={job} /> },
];

export function Jobs() {
  const [{ cursor }] = useQuery();
  const jobs = useResource<List<Job>>(withQuery("/jobs", { cursor }));
  return (
    <Page title="Jobs" lead="Actions on many messages, and repairs. A job goes on after a restart.">
      <Card>
        <Loaded resource={jobs}>
          {({ items }) => (
            <Table
              label="Jobs"
              rows={items}
              keyOf={({ id }) => id}
              columns={COLUMNS}
              empty="No jobs yet. One starts when you act on several messages, or repair a finding."
            />
          )}
        </Loaded>
        <Pager next={jobs.data?.next_cursor} />
      </Card>
    </Page>
  );
}

export function JobPage({ id }: { id: string }) {
  const resource = useResource<Job>(path`/jobs/${id}`);
  return (
    <Page title="Job" actions={resource.data && <CancelJob job={resource.data} />}>
      <Loaded resource={resource}>
        {(job) => (
          <Card title={words(job.action)}>
            <div class="padded stack">
              <Facts
                facts={[
                  ["ID", job.id],
                  ["State", <Badge name={job.state} />],
                  ["Progress", <Progress job={job} />],
                  [
                    "Chosen by",
                    Object.entries(job.parameters)
                      .map(([name, value]) => `${words(name)}: ${value}`)
                      .join(", "),
                  ],
                  ["Reason", job.reason],
                  ["Started by", job.started_by],
                  ["Started", <Time at={job.started_at} />],
                  ["Cancelled by", job.cancelled_by],
                  ["Ended", job.ended_at && <Time at={job.ended_at} />],
                ]}
              />
              <Skipped tally={job} most={Infinity} />
            </div>
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
