export function FileButton({ label, onFile }: { label: string; onFile: (file: File) => void }) {
  function take(input: HTMLInputElement) {
    const file = input.files?.[0];
    if (file) onFile(file);
    // So that the same file can be chosen again.
    input.value = "";
  }
  return (
    <label class="button">
      {label}
      <input type="file" class="file" onChange={(event) => take(event.currentTarget)} />
    </label>
  );
}
