// Who sends how much to whom.
import { card, choice, clamp, el, fill, greatest, hideTip, note, penOf, showTip } from "./dom.js";
import { bytesText, counted, countText } from "./numbers.js";

/** It falls steadily in lightness, so it reads without telling hues apart. */
const HEAT = [
  [252, 232, 150],
  [133, 204, 150],
  [42, 160, 168],
  [43, 101, 172],
  [62, 45, 125],
];

/**
 * The most stands out most from the page.
 * @param {number} share from 0 to 1
 */
function heatColour(share) {
  const isDark = document.documentElement.classList.contains("dark");
  const at = (isDark ? 1 - share : share) * (HEAT.length - 1);
  const low = Math.min(Math.floor(at), HEAT.length - 2);
  return HEAT[low].map((part, i) => Math.round(part + (HEAT[low + 1][i] - part) * (at - low)));
}

/** @param {import("./model.js").Run["matrix"]} matrix */
export function heatMapCard({ first, last, block, side, hosts, cells }) {
  /** @param {number} place */
  const placeName = (place) => hosts[place] ?? `${place}`;
  /** @param {number} line */
  const lineName = (line) => {
    const [from, to] = [first + line * block, Math.min(first + (line + 1) * block - 1, last)];
    return from === to ? placeName(from) : `${placeName(from)}–${placeName(to)}`;
  };
  const canvas = el("canvas", {
    width: `${side}`,
    height: `${side}`,
    role: "img",
    "aria-label": "Senders down, receivers across",
  });
  const scale = el("div", { class: "scale" });

  /** @type {"bytes" | "messages"} */
  let quantity = "bytes";

  function paintCells() {
    const values = cells.map((cell) => cell[quantity]);
    const most = greatest(values);
    const least = values.reduce((a, b) => (b > 0 ? Math.min(a, b) : a), most);
    const isWide = most > 100 * least;
    /** @param {number} value */
    const shareOf = (value) =>
      isWide ? Math.log(value / least) / Math.log(most / least) : value / most;
    const image = new ImageData(side, side);
    cells.forEach(
      ({ messages }, i) =>
        messages && image.data.set([...heatColour(values[i] && shareOf(values[i])), 255], i * 4),
    );
    penOf(canvas).putImageData(image, 0, 0);
    const text = quantity === "bytes" ? bytesText : countText;
    const stops = HEAT.map((_, i) => `rgb(${heatColour(i / (HEAT.length - 1))})`);
    const ramp = `background: linear-gradient(to right, ${stops})`;
    fill(scale, [
      text(isWide ? least : 0),
      el("i", { style: ramp }),
      text(most),
      isWide && ", logarithmic",
    ]);
  }

  canvas.onmousemove = (event) => {
    const [x, y] = [event.offsetX, event.offsetY].map((at) =>
      clamp(Math.floor((at / canvas.clientWidth) * side), 0, side - 1),
    );
    const { messages, bytes } = cells[y * side + x];
    showTip(
      event,
      `${lineName(y)} → ${lineName(x)}`,
      counted(messages, "message"),
      messages > 0 && bytesText(bytes),
    );
  };
  canvas.onmouseleave = hideTip;

  const every = 2 ** Math.ceil(Math.log2(Math.max(side / (hosts.length || last > 99 ? 4 : 8), 1)));
  /** @param {string} name */
  const axis = (name) =>
    el(
      "div",
      { class: name },
      ...Array.from({ length: Math.ceil(side / every) }, (_, i) =>
        el(
          "span",
          { style: `--at: ${(i * every + 0.5) / side}` },
          placeName(first + i * every * block),
        ),
      ),
    );
  const quantities = choice(["Bytes", "Messages"], (index) => {
    quantity = index ? "messages" : "bytes";
    paintCells();
  });
  canvas.addEventListener("theme", paintCells);
  paintCells();
  const noun = hosts.length ? "host" : "rank";
  return card(
    "Communication",
    [quantities],
    el(
      "div",
      { class: hosts.length ? "heat of-hosts" : "heat" },
      axis("across"),
      axis("down"),
      canvas,
      scale,
    ),
    note(
      `Point to point, from the ${noun} of a row to that of a column.`,
      block > 1 && ` Each cell sums ${block} × ${block} ${noun}s.`,
    ),
  );
}
