// Turns the mouse, the wheel and the keys into moves of a timeline.
import { explainPoint } from "./captions.js";
import { el, hideTip } from "./dom.js";
import { GUTTER } from "./paint.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */

/** @param {Timeline} timeline */
function listenToKeys(timeline) {
  /** @type {[string[], () => void][]} */
  const moves = [
    [["w", "+", "="], () => timeline.zoom(0.5)],
    [["s", "-"], () => timeline.zoom(2)],
    [["a", "ArrowLeft"], () => timeline.pan(-0.2)],
    [["d", "ArrowRight"], () => timeline.pan(0.2)],
    [["0", "Escape"], () => timeline.showAll()],
  ];
  timeline.scroller.onkeydown = (event) => {
    const move = moves.find(([keys]) => keys.includes(event.key));
    if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    move[1]();
  };
}

/**
 * A plain turn of the wheel is left to scroll.
 * @param {Timeline} timeline
 */
function listenToWheel(timeline) {
  timeline.canvas.addEventListener(
    "wheel",
    (event) => {
      const pixels = event.deltaMode ? 30 : 1;
      if (event.ctrlKey || event.metaKey) {
        timeline.zoom(Math.exp(event.deltaY * pixels * 0.004), timeline.timeAt(event.offsetX));
      } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        timeline.pan(((event.deltaX || event.deltaY) * pixels) / timeline.canvas.clientWidth);
      } else {
        return;
      }
      event.preventDefault();
    },
    { passive: false },
  );
}

/**
 * A drag zooms to what it covers, or with Shift pans.
 * @param {Timeline} timeline
 */
function listenToPointer(timeline) {
  const { canvas } = timeline;
  const band = el("div", { class: "band" });
  /** @type {{x: number, y: number, ns: number, pans: boolean, hasMoved: boolean} | undefined} */
  let drag;
  canvas.onpointerdown = ({ button, offsetX: x, offsetY: y, shiftKey: pans, pointerId }) => {
    if (button !== 0) return;
    canvas.setPointerCapture(pointerId);
    drag = { x, y, ns: timeline.timeAt(x), pans, hasMoved: false };
  };
  canvas.onpointermove = (event) => {
    const { offsetX: x, offsetY: y } = event;
    if (!drag) return explainPoint(timeline, event);
    drag.hasMoved ||= Math.hypot(x - drag.x, y - drag.y) > 4;
    if (!drag.hasMoved) return;
    hideTip();
    if (drag.pans)
      return timeline.pan((drag.ns - timeline.timeAt(x)) / (timeline.to - timeline.from));
    const [top, height] = timeline.isCrowded()
      ? [Math.min(y, drag.y), Math.abs(y - drag.y)]
      : [0, canvas.clientHeight];
    const left = Math.max(Math.min(x, drag.x), GUTTER);
    const width = Math.max(x, drag.x, GUTTER) - left;
    band.style.cssText = `left: ${left}px; width: ${width}px; top: ${top}px; height: ${height}px`;
    timeline.scroller.after(band);
  };
  canvas.onpointerup = ({ offsetX: x, offsetY: y }) => {
    if (drag && !drag.hasMoved) timeline.click(x, y);
    else if (drag && !drag.pans) timeline.zoomToBox(drag.x, drag.y, x, y);
  };
  canvas.onlostpointercapture = () => {
    drag = undefined;
    band.remove();
  };
  canvas.onpointerleave = hideTip;
}

/**
 * The strip of the whole run: pressing it moves the view there.
 * @param {Timeline} timeline
 */
function listenToStrip(timeline) {
  const { strip, whole } = timeline;
  /** @param {PointerEvent} event */
  const centre = ({ offsetX }) => {
    const ns =
      whole.from + ((offsetX - GUTTER) / (strip.clientWidth - GUTTER)) * (whole.to - whole.from);
    timeline.pan((ns - timeline.from) / (timeline.to - timeline.from) - 0.5);
  };
  strip.onpointerdown = (event) => {
    strip.setPointerCapture(event.pointerId);
    centre(event);
  };
  strip.onpointermove = (event) => strip.hasPointerCapture(event.pointerId) && centre(event);
}

/** @param {Timeline} timeline */
export function listenToGestures(timeline) {
  listenToKeys(timeline);
  listenToWheel(timeline);
  listenToPointer(timeline);
  listenToStrip(timeline);
}
