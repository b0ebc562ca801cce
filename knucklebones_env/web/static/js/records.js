// Games as files: one line of JSON, as `knucklebones gif` and the other commands read it.

import { html } from "./dom.js";

const FORMAT = '"knucklebones-record"';

export function saveRecord(record) {
  const url = URL.createObjectURL(new Blob([`${record}\n`], { type: "application/jsonl" }));
  html("a", { href: url, download: "knucklebones.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** The first game of `file`, and whether more follow. A data set may be far too large to read whole. */
export async function readRecord(file, limit) {
  const bytes = new Uint8Array(await file.slice(0, limit).arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2)] ?? "utf-8";
  const [record = "", ...rest] = new TextDecoder(encoding).decode(bytes).trim().split(/[\r\n]+/);
  // What counts is the size as it is sent, where a byte that is no text takes up to six.
  if ((file.size > limit && !rest.length) || new Blob([JSON.stringify({ record })]).size > limit) {
    if (record.includes(FORMAT)) throw new Error(`Its first game is over the limit of ${limit / 1024} KiB.`);
    throw new Error("It is not a Knucklebones game record. Open a file that was saved from a game.");
  }
  return { record, more: rest.length > 0 };
}
