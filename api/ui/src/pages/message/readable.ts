// Turns the start of any content into text to look at.

const DUMP_BYTES_MAX = 1024;
const DUMP_WIDTH = 16;
const TEXT_START_BYTES = 32;

const isControl = (byte: number) => byte < 9 || (byte > 13 && byte < 28);

function dump(bytes: Uint8Array): string {
  const lines = [];
  for (let at = 0; at < Math.min(bytes.length, DUMP_BYTES_MAX); at += DUMP_WIDTH) {
    const row = [...bytes.subarray(at, at + DUMP_WIDTH)];
    const hex = row.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
    const letters = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "."));
    lines.push(
      `${at.toString(16).padStart(4, "0")}  ${hex.padEnd(DUMP_WIDTH * 3)} ${letters.join("")}`,
    );
  }
  return lines.join("\n");
}

function decode(bytes: Uint8Array): string {
  try {
    // As a stream, so that a character that the preview cuts in two is no error.
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes, { stream: true });
  } catch {
    return new TextDecoder("latin1").decode(bytes);
  }
}

/** The character that ends each segment, if this is X12 or EDIFACT. */
function segmentEnd(text: string): string | undefined {
  if (text.startsWith("ISA")) return text[105];
  if (text.startsWith("UNA")) return text[8];
  return text.startsWith("UNB") ? "'" : undefined;
}

export function readable(bytes: Uint8Array): { text: string; note: string } {
  if (bytes.length === 0) return { text: "", note: "It is empty." };
  if (bytes.subarray(0, TEXT_START_BYTES).some(isControl)) {
    return { text: dump(bytes), note: "It is binary, so its start is shown in hexadecimal." };
  }
  const text = decode(bytes);
  const end = segmentEnd(text);
  if (end && !text.trim().includes("\n")) {
    return {
      text: text.split(end).join(`${end}\n`).trimEnd(),
      note: "Shown one segment a line. The download is unaltered.",
    };
  }
  return { text: text.replace(/[^\P{Cc}\t\r\n]/gu, "·"), note: "" };
}
