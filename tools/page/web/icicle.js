// The range tree as a picture: each place is as wide as its time, under the range that holds it.
import { el, fill, withTip } from "./dom.js";
import { entryLink } from "./links.js";
import { GPU_USES, indexBy, pathOf } from "./model.js";
import { counted, timeText } from "./numbers.js";

const ICICLE_DEPTH = 12;
const NARROWEST_SHARE = 0.002;

/** @param {import("./model.js").Run} run */
export function icicle(run) {
  const timed = run.places.filter(
    ({ entry, total }) => total > 0 && entry.kind !== "frame" && !GPU_USES.includes(entry.colour),
  );
  const childrenOf = indexBy(
    timed.sort((a, b) => b.total - a.total),
    (place) => place.parent,
  );
  /** @param {import("./model.js").Place | undefined} parent */
  const timeInside = (parent) =>
    (childrenOf.get(parent) ?? []).reduce((sum, { total }) => sum + total, 0);
  /** @type {HTMLElement[]} */
  const boxes = [];
  let depths = 0;

  /**
   * @param {import("./model.js").Place | undefined} parent
   * @param {number} left
   * @param {number} room
   */
  function addChildren(parent, left, room) {
    const scale = room / Math.max(timeInside(parent), parent?.total ?? 0);
    for (const place of childrenOf.get(parent) ?? []) {
      const { entry, depth, total, calls } = place;
      const width = total * scale;
      if (width < NARROWEST_SHARE || depth >= ICICLE_DEPTH) break;
      const style =
        `left: ${100 * left}%; width: ${100 * width}%; --depth: ${depth}; ` +
        `--colour: var(--${entry.shade})`;
      const box = el(
        "a",
        { href: entryLink(entry), style, tabindex: "-1" },
        width > 0.04 && entry.label,
      );
      boxes.push(withTip(box, pathOf(place), `${timeText(total)} in ${counted(calls, "call")}`));
      depths = Math.max(depths, depth + 1);
      addChildren(place, left, width);
      left += width;
    }
  }

  addChildren(undefined, 0, 1);
  if (depths < 2) return undefined;
  return fill(
    el("div", { class: "icicle", style: `--depths: ${depths}`, "aria-hidden": "true" }),
    boxes,
  );
}
