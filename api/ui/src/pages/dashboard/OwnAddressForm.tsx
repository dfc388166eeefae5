import { useState } from "preact/hooks";
import { setKey } from "../../api/client";
import { useTask } from "../../api/useTask";
import { Failure } from "../../components/Loaded";
import { TextInput } from "../../forms/inputs";
import { asText, type Entry } from "../../forms/values";
import { path, useLeaveGuard } from "../../router";
import { reportSaved } from "../config/EntryForm";

/** The two things that a partner must be told, which are in two entries of the configuration. */
export function OwnAddressForm({ station, receiver }: { station: Entry; receiver: Entry }) {
  const [id, setId] = useState(asText(station.as2_id));
  const [url, setUrl] = useState("");
  const task = useTask();
  useLeaveGuard(id !== station.as2_id || url !== "");
  const problems = task.error?.problems ?? [];
  const errorAt = (name: string) => problems.find(({ key }) => key.endsWith(`.${name}`))?.message;

  function submit(event: Event) {
    event.preventDefault();
    task.run(async () => {
      await setKey(path`/stations/${asText(station.name)}`, "as2_id", id.trim());
      await setKey(path`/sources/${asText(receiver.name)}`, "public_url", url.trim());
      await reportSaved("source", asText(receiver.name));
    });
  }
  return (
    <form class="form stack" onSubmit={submit}>
      <div class="fields">
        <TextInput
          label="Your AS2 ID"
          help="Any name that you choose, such as your company's. It is hard to change later."
          required
          value={id}
          error={errorAt("as2_id")}
          onChange={setId}
        />
        <TextInput
          label="Your public URL"
          help={`Where partners reach this hub, which listens on ${asText(receiver.listen)}.`}
          placeholder="such as https://as2.example.com/as2"
          required
          value={url}
          error={errorAt("public_url")}
          onChange={setUrl}
        />
      </div>
      <Failure error={(errorAt("as2_id") ?? errorAt("public_url")) ? undefined : task.error} />
      <div>
        <button class="primary" aria-busy={task.isBusy}>
          Save and go on
        </button>
      </div>
    </form>
  );
}
