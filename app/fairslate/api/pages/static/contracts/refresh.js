// Keeps a panel fresh for as long as someone can see it.

const REST = 10; // times as long as the last answer took, so that an open tab is never a burden to the server
const LONGEST_MS = 60_000;

/** `update` is the panel's function from `live`. `leastMs` gives the shortest pause just now. */
export async function keepFresh(panel, update, leastMs) {
  let wake;
  for (const event of ["hashchange", "visibilitychange"]) addEventListener(event, () => wake?.());
  for (;;) {
    const isDue = panel.checkVisibility() && !document.hidden && panel.ariaBusy !== "true";
    const took = isDue ? await update() : 0;
    await new Promise((resolve) =>
      setTimeout((wake = resolve), Math.max(leastMs(), Math.min(REST * took, LONGEST_MS))),
    );
  }
}
