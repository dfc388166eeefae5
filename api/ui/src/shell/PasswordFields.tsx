import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { Task } from "../api/useTask";
import { problemAt } from "../forms/Field";
import { TextInput } from "../forms/inputs";

export const PASSWORD_KEYS = ["current_password", "new_password"];

/** The fields for changing one's own password, and the request that does it. */
export function usePasswordFields(task: Task) {
  const [current, setCurrent] = useState("");
  const [next, setNext] = useState("");
  const body = { current_password: current, new_password: next };
  const fields = (
    <>
      <TextInput
        label="Current password"
        type="password"
        autoComplete="current-password"
        required
        value={current}
        onChange={setCurrent}
        error={problemAt(task.error, "current_password")}
      />
      <TextInput
        label="New password"
        type="password"
        autoComplete="new-password"
        required
        help="At least 10 characters."
        value={next}
        onChange={setNext}
        error={problemAt(task.error, "new_password")}
      />
    </>
  );
  return { fields, change: () => call("PUT", "/session/password", { body }) };
}
