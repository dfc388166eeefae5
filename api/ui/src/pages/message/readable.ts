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

/** UTF-16 shows in its byte order mark, or in the zero beside each letter of an EDI header. */
function utf16(bytes: Uint8Array): "utf-16le" | "utf-16be" | undefined {
  const start = [...bytes.subarray(0, TEXT_START_BYTES)];
  const hasZeros = (side: number) =>
    start.length >= 6 &&
    start.every((byte, at) => (at % 2 === side ? byte === 0 : !isControl(byte)));
  if ((start[0] === 0xff && start[1] === 0xfe) || hasZeros(1)) return "utf-16le";
  return (start[0] === 0xfe && start[1] === 0xff) || hasZeros(0) ? "utf-16be" : undefined;
}

function decode(bytes: Uint8Array, encoding = "utf-8"): string {
  try {
    // As a stream, so that a character that the preview cuts in two is no error.
    return new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: true });
  } catch {
    return new TextDecoder("latin1").decode(bytes);
  }
}

/** The character that ends each segment, and the one that makes the next plain text. */
function delimiters(text: string): { end?: string; release?: string } {
  if (text.startsWith("ISA")) return { end: text[105] };
  if (text.startsWith("UNA")) return { end: text[8], release: text[6]?.trim() };
  return text.startsWith("UNB") ? { end: "'", release: "?" } : {};
}

function oneSegmentALine(text: string, end: string, release?: string): string {
  let isReleased = false;
  const pieces = [...text].map((character) => {
    const isEnd = character === end && !isReleased;
    isReleased = character === release && !isReleased;
    return isEnd ? `${character}\n` : character;
  });
  return pieces.join("").trimEnd();
}

export function readable(bytes: Uint8Array): { text: string; note: string } {
  if (bytes.length === 0) return { text: "", note: "It is empty." };
  const encoding = utf16(bytes);
  if (!encoding && bytes.subarray(0, TEXT_START_BYTES).some(isControl)) {
    return { text: dump(bytes), note: "It is binary, so its start is shown in hexadecimal." };
  }
  const text = decode(bytes, encoding);
  const { end, release } = delimiters(text.trimStart());
  const isOneLine = end && !text.trim().includes("\n");
  const shown = isOneLine ? oneSegmentALine(text.trimStart(), end, release) : text;
  const notes = [
    encoding && "It is in UTF-16.",
    isOneLine && "Shown one segment a line. The download is unaltered.",
  ];
  return { text: shown.replace(/[^\P{Cc}\t\r\n]/gu, "·"), note: notes.filter(Boolean).join(" ") };
}
