import { sentence } from "../format";
import { path } from "../router";
import { MessageLink } from "./MessageLink";
import { Time } from "./Time";

const TIME = /(?<=[ (])\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z/;
const ID = /(?<=\b(?:[Mm]essage|copy|copy of|job) )[0-9a-f]{32}\b/;
const KEY = /`[^`]+`/;
const PIECES = new RegExp(`(${TIME.source}|${ID.source}|${KEY.source})`);

/** A text of the hub's, with its times in the browser's zone and its IDs as links. */
export function HubText({ text, isSentence }: { text: string; isSentence?: boolean }) {
  const pieces = (isSentence ? sentence(text) : text).split(PIECES);
  function show(piece: string, index: number) {
    if (index % 2 === 0) return piece;
    if (piece.startsWith("`")) return <code>{piece.slice(1, -1)}</code>;
    if (piece.endsWith("Z")) return <Time at={piece} />;
    const isJob = pieces[index - 1]?.endsWith("job ");
    return isJob ? <a href={path`/jobs/${piece}`}>{piece}</a> : <MessageLink id={piece} />;
  }
  return <>{pieces.map(show)}</>;
}
