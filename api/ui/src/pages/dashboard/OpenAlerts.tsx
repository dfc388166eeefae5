import type { Alert, List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Badge } from "../../components/Badge";
import { Loaded } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { Card, Empty } from "../../components/Page";
import { Ago } from "../../components/Time";
import { useSteady } from "../../components/useSteady";

export function OpenAlerts() {
  const alerts = useResource<List<Alert>>("/alerts?limit=5");
  const { rows, watch } = useSteady(alerts.data?.items ?? [], (alert) => alert.id);
  return (
    <Card title="Open alerts" actions={<a href="/alerts">All alerts</a>}>
      <Loaded resource={alerts}>
        {() => rows.length === 0 && <Empty>Nothing needs a person.</Empty>}
      </Loaded>
      <ul class="items" {...watch}>
        {rows.map((alert) => (
          <li key={alert.id}>
            <div class="row">
              <Badge name={alert.kind} />
              <span class="grow">{alert.message_id && <MessageLink id={alert.message_id} />}</span>
              <span class="muted">
                <Ago at={alert.raised_at} />
              </span>
            </div>
            <p class="few-lines" title={alert.text}>
              {alert.text}
            </p>
          </li>
        ))}
      </ul>
    </Card>
  );
}
