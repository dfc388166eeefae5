interface Props {
  label: string;
  /** Several may be chosen, and `onFile` gets each. */
  multiple?: boolean;
  onFile: (file: File) => void;
}

export function FileButton({ label, multiple, onFile }: Props) {
  function take(input: HTMLInputElement) {
    for (const file of input.files ?? []) onFile(file);
    // So that the same file can be chosen again.
    input.value = "";
  }
  return (
    <label class="button">
      {label}
      <input
        type="file"
        class="file"
        multiple={multiple}
        onChange={(event) => take(event.currentTarget)}
      />
    </label>
  );
}
