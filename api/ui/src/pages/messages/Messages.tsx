import type { List, Message } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Download } from "../../components/Download";
import { Loaded } from "../../components/Loaded";
import { Card, Page } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { useQuery, withQuery } from "../../router";
import { filterOf, Filters } from "./Filters";
import { MessageTable } from "./MessageTable";

export function Messages() {
  const [query] = useQuery();
  const filter = filterOf(query);
  const address = withQuery("/messages", { ...filter, cursor: query.cursor });
  const messages = useResource<List<Message>>(address);
  const csv = <Download path={withQuery("/messages.csv", filter)}>Export CSV</Download>;
  return (
    <Page title="Messages" actions={csv}>
      <Filters filter={filter} error={messages.error} />
      <Card>
        <Loaded resource={messages}>
          {({ items }) => <MessageTable key={address} messages={items} filter={filter} />}
        </Loaded>
        <Pager next={messages.data?.next_cursor} />
      </Card>
    </Page>
  );
}
