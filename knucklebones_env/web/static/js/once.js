// One gesture does one thing. The second half of a double click would otherwise land on whatever
// the first half brought up: the next die, the other player's move, or the board under a dialog.
// A button marked data-repeats counts every click, provided that the one before was on it too.

const DOUBLE_TAP = { time: 350, distance: 24 }; // not every phone counts taps in `detail`

export function ignoreRepeats() {
  let touching = false;
  let last = null;
  addEventListener("pointerdown", (event) => (touching = event.pointerType === "touch"), true);
  addEventListener(
    "click",
    (event) => {
      if (!event.detail) return; // from the keyboard
      const button = event.target.closest?.("button");
      const { timeStamp, clientX, clientY } = event;
      const tappedAgain =
        touching &&
        last &&
        timeStamp - last.timeStamp < DOUBLE_TAP.time &&
        Math.hypot(clientX - last.clientX, clientY - last.clientY) < DOUBLE_TAP.distance;
      const meant = !button || (button === last?.button && button.matches("[data-repeats]"));
      if ((event.detail > 1 || tappedAgain) && !meant) {
        event.preventDefault();
        event.stopPropagation();
      } else {
        last = { button, timeStamp, clientX, clientY };
      }
    },
    true,
  );
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && event.target.closest?.("button:not([data-repeats])")) {
      event.preventDefault();
    }
  });
}
