import type { ComponentChildren } from "preact";

export interface Chip {
  label: string;
  value: ComponentChildren;
  onRemove: () => void;
}

/** Every filter that is in force, each with a button that drops it. */
export function Chips({ chips }: { chips: Chip[] }) {
  if (chips.length === 0) return null;
  return (
    <ul class="row" aria-label="Filters in force">
      {chips.map(({ label, value, onRemove }) => (
        <li key={label} class="chip">
          <span class="wrap">
            {label}: <b>{value}</b>
          </span>
          <button type="button" aria-label={`Drop the filter ${label}`} onClick={onRemove}>
            ×
          </button>
        </li>
      ))}
    </ul>
  );
}
