// One gesture does one thing. The second half of a double click would otherwise land on whatever
// the first half brought up: the next die, the other player's move, or the board under a dialog.

const DOUBLE_TAP = { time: 350, distance: 24 }; // not every phone counts taps in `detail`

const guarded = (event) => event.target.closest?.("button:not([data-repeats])");

export function ignoreRepeats() {
  let touching = false;
  let last = null;
  addEventListener("pointerdown", (event) => (touching = event.pointerType === "touch"), true);
  addEventListener(
    "click",
    (event) => {
      if (!event.detail) return; // from the keyboard
      const tappedAgain =
        touching &&
        last &&
        event.timeStamp - last.timeStamp < DOUBLE_TAP.time &&
        Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < DOUBLE_TAP.distance;
      if ((event.detail > 1 || tappedAgain) && guarded(event)) {
        event.preventDefault();
        event.stopPropagation();
      } else {
        last = event;
      }
    },
    true,
  );
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && guarded(event)) event.preventDefault();
  });
}
