// The browser's storage, which may be switched off, full, or hold something unreadable.

function store(area) {
  const unsaved = new Map();
  return {
    read(key) {
      try {
        return unsaved.get(key) ?? JSON.parse(window[area].getItem(`knucklebones.${key}`));
      } catch {
        return null;
      }
    },
    /** False if the value will last only until the page is closed. */
    write(key, value) {
      try {
        window[area].setItem(`knucklebones.${key}`, JSON.stringify(value));
        unsaved.delete(key);
        return true;
      } catch {
        unsaved.set(key, value);
        return false;
      }
    },
  };
}

export const everyTab = store("localStorage");
export const thisTab = store("sessionStorage");
